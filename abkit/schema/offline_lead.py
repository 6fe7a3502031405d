"""Which offline metric is set beside the online result, where the settings name none."""

from collections.abc import Sequence

from abkit.results.analysis import OfflineRow

# In the order of preference.
LEADS = ("ndcg", "map", "recall", "precision")


def usual_lead(rows: Sequence[OfflineRow]) -> str:
    """The last listed of the preferred kind, or else the first metric whose good direction is known."""
    names = list(dict.fromkeys(row.name for row in rows))
    names.sort(key=lambda name: all(row.good == "neither" for row in rows if row.name == name))
    return next((name for lead in LEADS for name in reversed(names) if name.startswith(lead)), names[0])
