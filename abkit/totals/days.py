"""Give a day to rows whose dates have no year."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from abkit.choices import Choice
from abkit.clock import EPOCH, local, parse_time
from abkit.config.settings import Config
from abkit.errors import InputError, NeedsSetting
from abkit.totals import yearless
from abkit.totals.cells import Cells


def plan_key(experiments: Collection[str], experiment: str, name: str) -> str:
    """The key of one experiment's setting, which leaves any others alone."""
    quoted = '"' + experiment.replace('"', '""') + '"' if {".", '"'} & {*experiment} else experiment
    return f"experiments.{quoted}.{name}" if len(experiments) > 1 else f"experiment.{name}"


def number_days(rows: Sequence[Cells], config: Config, where: str) -> Choice:
    """Days count from 1970 if the settings give a start, and else from each experiment's first."""
    if not all("yearless" in row for row in rows):
        raise InputError(f"{where}: some dates have a year, and some have none. Write them all like 2026-01-31.")
    experiments = defaultdict(list)
    for row in rows:
        experiments[row.get("experiment") or "experiment"].append(row)
    starts = {name: text for name in experiments if (text := config.plan(name).start)}
    years = set()
    for name, group in experiments.items():
        key = plan_key(experiments, name, "start")
        written = {row["time"]: day for row in group if (day := yearless.parse(row["time"]))}
        if name in starts:
            start = local(parse_time(starts[name], config.time_zone, key), config.time_zone).date()
            dates = yearless.dated({*written.values()}, start, key, where)
            days = {day: (when - EPOCH.date()).days for day, when in dates.items()}
            years.add(min(dates.values()).year)
        elif starts:
            raise NeedsSetting(f"{where}: its dates have no year. Give the first day of {name} in {key}.", key, [])
        else:
            days = yearless.numbered({*written.values()}, where)
        for row in group:
            row["day"] = days[written[row["time"]]]
    if years:
        return Choice("year of the dates", ", ".join(map(str, sorted(years))), "set", "experiment.start")
    return Choice("year of the dates", "none: days count from the first", "certain", "experiment.start")
