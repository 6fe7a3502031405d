"""Number all users or items on many cores. Spark sorts each partition of a window on one.

The distinct keys are cut into ranges. Each range is numbered by itself, and moved up by the size of those before it.
"""

from collections.abc import Callable, Sequence

from sqlglot import exp

# A window that is ordered by one of the first, and parted by none but the second, sorts nearly all of them at once.
IDS, FEW = {"user_id", "item_id", "unit_id"}, {"experiment", "arm", "entry_phase"}
# Makes a table of a query, with the column abkit_range for ranges of these columns, and gives its name.
InRanges = Callable[[exp.Expr, Sequence[str]], str]


def crowded_windows(tree: exp.Expr) -> list[exp.Window]:
    def is_crowded(window: exp.Window) -> bool:
        order = window.args.get("order")
        parts = {column.name for part in window.args.get("partition_by") or () for column in part.find_all(exp.Column)}
        keys = {column.name for column in order.find_all(exp.Column)} if order else set()
        return isinstance(window.this, exp.RowNumber | exp.DenseRank) and parts <= FEW and not keys.isdisjoint(IDS)

    return [window for window in tree.find_all(exp.Window) if is_crowded(window)]


def spread_ranks(tree: exp.Expr, in_ranges: InRanges) -> exp.Expr:
    """Join each crowded window's numbers to its rows. Its query must not group them, and its order must ascend."""
    while windows := crowded_windows(tree):
        first, select = windows[0], windows[0].parent_select
        assert select and not select.args.get("group")
        alike = [window for window in windows if window.parent_select is select and window == first]
        parts = first.args.get("partition_by") or []
        order = [key.this for key in first.args["order"].expressions]
        keys = {f"abkit_key_{number}": key for number, key in enumerate([*parts, *order])}
        within, by = [*keys][: len(parts)], [*keys][len(parts) :]
        is_dense = isinstance(first.this, exp.DenseRank)
        counted = in_ranges(_counted(tree, select, keys), by)
        matches = [exp.NullSafeEQ(this=key.copy(), expression=exp.column(name)) for name, key in keys.items()]
        select.join(_numbered(counted, within, by, "1" if is_dense else "abkit_rows"), exp.and_(*matches), copy=False)
        among_equals = "1" if is_dense else f"row_number() OVER (PARTITION BY {', '.join(keys)} ORDER BY abkit_before)"
        for window in alike:
            window.replace(exp.maybe_parse(f"(abkit_before + {among_equals})", dialect="duckdb"))
    return tree


def _counted(tree: exp.Expr, select: exp.Select, keys: dict[str, exp.Expr]) -> exp.Expr:
    """Each distinct key of the rows that `select` reads, and how many have it."""
    rows = exp.select(*(exp.alias_(key, name) for name, key in keys.items()))
    for clause in ("from_", "joins", "where"):
        rows.set(clause, select.copy().args.get(clause))
    counted = exp.select(*keys, "count(*) AS abkit_rows").from_(rows.subquery("keyed")).group_by(*keys)
    counted.set("with_", tree.copy().args.get("with_"))
    return counted


def _numbered(counted: str, within: Sequence[str], by: Sequence[str], step: str) -> exp.Expr:
    group = ", ".join([*within, "abkit_range"])
    parted = f"PARTITION BY {', '.join(within)}" if within else ""
    so_far = f"sum({step}) OVER (PARTITION BY {group} ORDER BY {', '.join(by)} ROWS UNBOUNDED PRECEDING)"
    query = f"""
        SELECT {", ".join([*within, *by])}, earlier + {so_far} - {step} AS abkit_before
        FROM {counted}
        JOIN (
            SELECT {group}, sum(size) OVER ({parted} ORDER BY abkit_range) - size AS earlier
            FROM (SELECT {group}, sum({step}) AS size FROM {counted} GROUP BY {group}) AS sizes
        ) AS ranges USING ({group})
    """
    return exp.maybe_parse(query, into=exp.Select, dialect="duckdb").subquery("abkit_ranks")
