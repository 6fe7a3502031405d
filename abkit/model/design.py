"""How an experiment was run, as its settings and its log show."""

from dataclasses import dataclass, field

from abkit.clock import NEVER
from abkit.config.settings import Experiment, Statistics


@dataclass(frozen=True)
class Window:
    """An experiment's time. `first_us` is its first assignment, and `by_users` says that planned_users set its end.

    `set_aside` has the variant labels that are not analysed, with the users seen with them.
    """

    start_us: int = 0
    end_us: int = NEVER
    first_us: int = 0
    by_users: bool = False
    entries_known: bool = True
    set_aside: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Design:
    """`variants` lists the control first, and `split` has the planned shares, if there are any.

    Rows are `timed` or not; a log has events or is `per_user`; with `row_units`, each row stands for a user.
    """

    name: str
    variants: tuple[str, ...]
    plan: Experiment = field(default_factory=Experiment)
    statistics: Statistics = field(default_factory=Statistics)
    window: Window = field(default_factory=Window)
    split: dict[str, float] = field(default_factory=dict)
    running: bool = False
    log_end_us: int = 0
    time_zone: str = "UTC"
    control_is_guessed: bool = False
    clustered: bool = False
    timed: bool = False
    per_user: bool = False
    row_units: bool = False

    @property
    def control(self) -> str:
        return self.variants[0]

    @property
    def treatments(self) -> tuple[str, ...]:
        return self.variants[1:]

    @property
    def alpha(self) -> float:
        return self.statistics.alpha

    @property
    def follows_users(self) -> bool:
        """Whether days since entry have a meaning."""
        return self.timed and self.window.entries_known and not self.per_user and not self.row_units
