"""Which variant labels are set aside: those that the settings leave out, and junk."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from abkit.config.settings import Config
from abkit.errors import InputError
from abkit.schema.designs import is_junk_variant

# A label with fewer users than this, and under this share of the largest variant's, is a slip and no variant.
FEW_USERS, FEW_SHARE = 30, 0.01


def check_variants(listed: Sequence[str], labels: Sequence[str]) -> None:
    """Refuse a misspelt variant. One that resembles no other label may simply have logged nothing."""
    unlisted = [label for label in labels if label.casefold() not in map(str.casefold, listed)]
    for name in listed:
        if name.casefold() not in map(str.casefold, labels) and (close := get_close_matches(name, unlisted, n=1)):
            raise InputError(f"abkit.toml: variants names '{name}', which no row has. Did you mean {close[0]}?")


def set_aside(experiment: str, users: Mapping[str, int], config: Config, control: str | None, alone: bool) -> list[str]:
    """`users` counts the users seen with each label. An experiment is `alone` if its log has no other."""
    plan = config.plan(experiment)
    listed = {name.casefold() for name in plan.variants}
    is_specific = alone or (experiment in config.experiments and config.experiments[experiment].variants)
    # A list that all experiments share is meant for those that have its treatments.
    if listed and (is_specific or sum(name.casefold() in listed for name in users) > 1):
        return sorted(name for name in users if name.casefold() not in listed or plan.split.get(name) == 0)
    wanted = {*plan.split, plan.control, control}
    few = min(FEW_USERS, FEW_SHARE * max(users.values(), default=0))
    junk = {name for name in users.keys() - wanted if is_junk_variant(name) or users[name] < few}
    unplanned = {name for name in users if plan.split.get(name) == 0}
    return sorted(unplanned | junk if len(users.keys() - unplanned - junk) > 1 else unplanned)
