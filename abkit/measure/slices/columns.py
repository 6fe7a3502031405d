"""What a name in a question means: a column of users, of impressions or of items."""

from contextlib import suppress

from abkit.engine.expressions import PERSONAL
from abkit.errors import InputError, listing, suggestion
from abkit.events.view import COLUMNS
from abkit.measure import pasts
from abkit.measure.bands import Bands
from abkit.measure.slices.column import Column, Whole
from abkit.measure.slices.logged import AT_ENTRY, NAMES_USERS, logged_column
from abkit.metrics.builtin import counts
from abkit.metrics.row_sql import column_for
from abkit.metrics.segment_columns import kept_columns
from abkit.names import plain_name
from abkit.results.analysis import IS_NEW
from abkit.schema import traits

ENTRY_DATE, DAYS_BEFORE = "entry_date", "active_days_before"
ACTIVITY: Bands = ((1, 2, 4, 8), ("0", "1", "2 to 3", "4 to 7", "8 or more"))
OUTCOME = (
    "{} tells what users did after entry, which the variant can change. Those who did it in one variant are other"
    " people than in the other, so their difference is no effect. Make it a metric instead."
)
OTHER_WAYS = {
    **dict.fromkeys(("timestamp", "time_us"), "For some days, use --from and --to, or entry_date."),
    "variant": "Every row already compares a variant with the control.",
    "experiment": "Choose one with --experiment.",
    "impression_id": "Filter on a column that describes impressions, such as position.",
}


class Columns:
    """Each name is looked into once."""

    def __init__(self, whole: Whole) -> None:
        self.whole = whole
        self.log = whole.batch.log
        self._known: dict[str, Column] = {}

    def named(self, written: str) -> Column:
        """Raises `InputError` if there is no such column, or if a slice by it would mislead."""
        name = self._meant(written)
        if name not in self._known:
            self._known[name] = self._column(name)
        return self._known[name]

    def offered(self) -> list[Column]:
        """Those that are quick to look into, and fit to use."""
        kept = kept_columns(self.log, self.whole.config)
        changing = [f"{name}{AT_ENTRY}" for name in kept if not traits.is_place(name)]
        places = filter(traits.is_place, self.log.extras)
        columns: dict[str, Column] = {}
        for name in (*kept, *changing, IS_NEW, DAYS_BEFORE, ENTRY_DATE, "position", *places, *self._of_items()):
            with suppress(InputError):
                column = self.named(name)
                plain = columns.get(name.removesuffix(AT_ENTRY))
                if not plain or plain.of != "users":
                    columns[column.name] = column
        return [*columns.values()]

    def _of_items(self) -> list[str]:
        return [f"item_{name}" if name in self.log.extras else name for name in self.log.items.columns]

    def _meant(self, written: str) -> str:
        name = column_for(self.log, written)
        return name if name in (*self.log.extras, self.log.person) else plain_name(name)

    def _column(self, name: str) -> Column:
        log = self.log
        logged = name if name in log.extras else name.removesuffix(AT_ENTRY)
        is_personal = logged == log.person or any(f"_{logged}".endswith(f"_{word}") for word in PERSONAL)
        if name == "unit_id" and self.whole.batch.clustered:
            raise InputError("A slice cannot use the units that were randomised. Use a column that groups them.")
        if is_personal and log.extras.get(logged) != "boolean":
            raise InputError(NAMES_USERS.format(name))
        if log.per_user and self._is_outcome(logged):
            raise InputError(OUTCOME.format(name))
        if logged in log.extras:
            return logged_column(self.whole, logged, at_entry=logged != name)
        if name in (IS_NEW, DAYS_BEFORE):
            return self._of_past(name)
        if name == ENTRY_DATE:
            return self._entry_date()
        if name == "position" and "impression" in log.filled and log.filled["impression"]["position"]:
            return Column(name, "impressions", "integer", "position")
        if name == "item_id" and "item_id" in log.stored:
            return Column(name, "items", "text", "listed_id", listed="listed_id")
        if listed := log.items.named(name):
            item = log.items.columns[listed]
            sql = f"make_timestamp({item.sql})" if item.kind == "date" else item.sql
            return Column(name, "items", item.kind, sql, listed=item.sql)
        if name in OTHER_WAYS:
            raise InputError(f"A slice cannot use {name}. {OTHER_WAYS[name]}")
        if self._is_outcome(name):
            raise InputError(OUTCOME.format(name))
        raise InputError(f"{name}: no such column. {self._help(name)}")

    def _is_outcome(self, name: str) -> bool:
        metrics = self.whole.built.metrics
        facts = [*counts().values(), *(term.fact for metric in metrics for term in metric.terms)]
        of_events = {*COLUMNS, "seconds", "purchased", "watched", "click", "purchase"} - {"position", "item_id"}
        return name in {*of_events, *(metric.name for metric in metrics), *(fact.name for fact in facts)}

    def _help(self, name: str) -> str:
        if name in self.log.items.unread:
            return "The items have it, beyond the columns that were read. Name it in a question of abkit slice."
        names = [*self.log.extras, IS_NEW, DAYS_BEFORE, ENTRY_DATE, *self._of_items()]
        names += [role for role in ("position", "item_id") if role in self.log.stored and role != name]
        return f"{suggestion(name, names)} A value goes in single quotes, as in platform = 'ios'."

    def _of_past(self, name: str) -> Column:
        diagnostics = self.whole.summary.diagnostics
        if diagnostics.leaks:
            outcomes = listing(dict.fromkeys(leak.metric for leak in diagnostics.leaks), 3)
            raise InputError(
                f"This log cannot tell {name}: it has a past only for the users who count in {outcomes}. Export the"
                " earlier rows of all users."
            )
        if not diagnostics.knows_pasts:
            raise InputError(
                f"This log cannot tell {name}: it does not follow users from before the experiment. Add a week or more"
                " of earlier rows with no variant on them, or a column that says it."
            )
        if name == IS_NEW:
            note = "A user is new if the log has no row of theirs from over half an hour before their assignment."
            return Column(name, "users", "boolean", f"({pasts.HAS_NO_PAST})", (pasts.JOIN_PASTS,), note=note)
        batch = self.whole.batch
        batch.make("slice_pasts", pasts.pasts_query(batch, self.whole.built, with_days=True))
        join = "LEFT JOIN slice_pasts USING (participant)"
        return Column(name, "users", "integer", "coalesce(past_days, 0)", (join,), bands=ACTIVITY)

    def _entry_date(self) -> Column:
        design = self.whole.summary.design
        if not design.timed or not design.window.entries_known:
            raise InputError(f"This log cannot tell {ENTRY_DATE}: its assignments have no times.")
        return Column(ENTRY_DATE, "users", "date", "(DATE '1970-01-01' + entry_day)")
