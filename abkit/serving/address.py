"""A question as the page's address holds it."""

from dataclasses import dataclass, replace
from urllib.parse import urlencode

from werkzeug.datastructures import MultiDict

from abkit.commands.slicer import follow_up
from abkit.config.settings import FollowUp
from abkit.results.analysis import SliceRow


@dataclass(frozen=True)
class Address:
    """Its parts are as they were typed, so that a page can show a faulty one to be corrected."""

    token: str
    experiment: str = ""
    filters: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    first: str = ""
    last: str = ""
    after_days: str = ""
    metrics: tuple[str, ...] = ()

    @classmethod
    def read(cls, query: "MultiDict[str, str]") -> "Address":
        def listed(key: str) -> tuple[str, ...]:
            return tuple(dict.fromkeys(value for value in query.getlist(key) if value.strip()))

        return cls(
            token=query.get("token", ""),
            experiment=query.get("experiment", ""),
            filters=listed("where"),
            by=listed("by"),
            first=query.get("from", ""),
            last=query.get("to", ""),
            after_days=query.get("after_days", ""),
            metrics=listed("metric"),
        )

    def question(self) -> FollowUp:
        days = self.first, self.last, self.after_days
        return follow_up(self.experiment or None, self.filters, self.by, *days, self.metrics)

    def link(self, path: str = "/") -> str:
        parts = {"experiment": self.experiment, "where": self.filters, "by": self.by, "from": self.first}
        parts |= {"to": self.last, "after_days": self.after_days, "metric": self.metrics}
        given = {key: value for key, value in parts.items() if value}
        return f"{path}?{urlencode({'token': self.token} | given, doseq=True)}"

    def without(self, condition: str) -> "Address":
        return replace(self, filters=tuple(other for other in self.filters if other != condition))

    def afresh(self) -> "Address":
        return Address(self.token, self.experiment)

    def into(self, row: SliceRow) -> str:
        """The link to one level alone."""
        return replace(self, filters=(*self.filters, row.where), by=()).link()
