"""How an experiment was run, as its settings and its log show."""

from dataclasses import dataclass, field
from typing import Literal

from abkit.clock import NEVER
from abkit.config.settings import Doubts, Experiment, Statistics
from abkit.model.prior import Belief
from abkit.model.totals_table import Counted

# From one microsecond up to another.
Stretch = tuple[int, int]
# How users enter a phase where earlier users change variant: with their first row that has a variant, with their
# first row of any kind, or all at its start.
Reentry = Literal["exposed", "active", "at once"]


@dataclass(frozen=True)
class Phase:
    """A stretch with one split. It lasts until the next one starts."""

    start_us: int
    split: dict[str, float] = field(default_factory=dict)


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
    # The share of the users whose assignments have no time.
    untimed_share: float = 0
    set_aside: dict[str, int] = field(default_factory=dict)
    # Only users first assigned in this stretch count.
    entry: Stretch = (0, NEVER)
    # Rows in a gap do not count. In an uneven one they enrol nobody either, since its split is off.
    gaps: tuple[Stretch, ...] = ()
    uneven_gaps: tuple[Stretch, ...] = ()
    # With `reentry`, each phase is measured by itself. Otherwise users stay in the phase in which they entered.
    phases: tuple[Phase, ...] = ()
    reentry: Reentry | None = None
    # Users were randomised again at the start, so that their earlier assignments say nothing.
    restarted: bool = False
    # The variant that everyone got from the end on, if that is what ended the experiment.
    rollout: str | None = None
    # Users enter with their first trigger. Without one in every variant, the trigger cannot be applied.
    triggered: bool = False
    # What the log suggests, but does not settle.
    likely_phases: tuple[Phase, ...] = ()
    likely_restart_us: int | None = None

    def phase_end(self, phase: int) -> int:
        return self.phases[phase + 1].start_us if phase + 1 < len(self.phases) else self.end_us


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
    # The length of a switchback's slots, where they lie on a grid.
    slot_us: int | None = None
    # Whether the log has no other experiment.
    alone: bool = True
    totals: Counted | None = None
    # By metric, where a history gives one.
    priors: dict[str, Belief] = field(default_factory=dict)
    holdout: bool = False
    settled: Doubts = field(default_factory=Doubts)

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
    def users_keep_variant(self) -> bool:
        """Whether a user belongs to one variant, so that one who is seen in two is a fault."""
        return not self.units_are_slots

    @property
    def units_are_slots(self) -> bool:
        """Whether units are stretches of time. They follow each other, and a variant may have none for a day."""
        return self.plan.design == "switchback"

    @property
    def unit(self) -> str:
        """What was randomised, as messages call it."""
        if self.totals:
            return self.totals.unit
        return "slot" if self.units_are_slots else "unit" if self.clustered else "user"

    @property
    def follows_users(self) -> bool:
        """Whether days since entry have a meaning."""
        followed = not self.per_user and not self.row_units and self.users_keep_variant
        return self.timed and self.window.entries_known and followed
