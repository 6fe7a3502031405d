"""Rows that are totals of other rows. A name such as Total makes a row a suspect, and its values decide."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from abkit.errors import NeedsSetting, listing, setting
from abkit.model.totals_table import TotalsRow
from abkit.schema.total_names import is_total, may_be_total
from abkit.totals.cells import Cells

SETTING, NO_LEVEL = "input.subtotals", "(none)"
# Counts that were rounded or estimated add up to within this share.
TOLERANCE = 0.005
ROLES = ("variant", "experiment", "time")

Sums = Mapping[str, float]
# For each segment column, the level that stands for all the others, or None where the row has a level of its own.
Kind = tuple[str | None, ...]
# A segment column's place, and one of its levels.
Level = tuple[int, str]


@dataclass(frozen=True)
class Claim:
    """What a suspect row holds, beside the rows that it would be the total of."""

    label: str
    total: Sums
    parts: Sequence[Sums]

    def sum_of(self, count: str) -> float:
        return sum(part.get(count, 0) for part in self.parts)

    def mismatch(self, counts: Sequence[str]) -> str | None:
        """The first count that does not add up."""
        given = [count for count in counts if count in self.total]
        return next((n for n in given if abs(self.total[n] - self.sum_of(n)) > TOLERANCE * abs(self.total[n])), None)

    def is_below_a_part(self, base: str) -> bool:
        """No total is, however its parts overlap."""
        return any(part[base] > self.total[base] for part in self.parts)

    def difference(self, count: str) -> str:
        return f"{self.label} has {self.total[count]:,.0f} {count}, and the other rows have {self.sum_of(count):,.0f}"


def _question(where: str, doubt: str, sure: bool = False) -> NeedsSetting:
    return NeedsSetting(
        f"{where}: {doubt}. If it is a total, add {setting(SETTING, 'true')}; if it counts people of its own, add"
        f" {setting(SETTING, 'false')}.",
        SETTING,
        ["true", "false"],
        sure,
    )


def _difference(claims: Sequence[Claim], counts: Sequence[str]) -> str | None:
    return next((claim.difference(count) for claim in claims if (count := claim.mismatch(counts))), None)


@dataclass(frozen=True)
class Subtotals:
    """The labels of the rows that were found to be totals, and whether `input.subtotals` had to settle any."""

    labels: frozenset[str] = frozenset()
    answered: bool = False
    warnings: tuple[str, ...] = ()

    def __or__(self, other: "Subtotals") -> "Subtotals":
        return Subtotals(self.labels | other.labels, self.answered or other.answered, self.warnings + other.warnings)


def _total_roles(row: Cells) -> tuple[str, ...]:
    return tuple(role for role in ROLES if is_total(str(row.get(role))))


def without_total_rows(
    rows: Sequence[Cells], counts: Sequence[str], words: Sequence[str], answer: bool | None, where: str
) -> tuple[list[Cells], Subtotals]:
    """Rows with a word such as Total in place of their variant, experiment or date."""
    by_roles = defaultdict(list)
    for row in rows:
        by_roles[_total_roles(row)].append(row)
    parts = by_roles.pop((), [])
    subtotals = Subtotals()
    real = set()
    for roles, suspects in by_roles.items():
        labels = frozenset(row[role] for row in suspects for role in roles)
        doubt = _difference(_claims_of_rows(suspects, parts, counts, words), counts) if parts else None
        if not parts and "time" not in roles:
            real.add(roles)
        elif not doubt:
            subtotals |= Subtotals(labels)
        elif "time" in roles:
            subtotals |= Subtotals(labels, warnings=(f"{where}: {doubt}. The dated rows are used.",))
        elif answer is None:
            raise _question(where, doubt)
        else:
            subtotals |= Subtotals(labels if answer else frozenset(), answered=True)
            real |= set() if answer else {roles}
    return [row for row in rows if _total_roles(row) in {(), *real}], subtotals


def _claims_of_rows(
    suspects: Sequence[Cells], parts: Sequence[Cells], counts: Sequence[str], words: Sequence[str]
) -> list[Claim]:
    """A suspect's parts agree with it in each label that it has, and hold no subtotal in the others."""
    labels = [*ROLES, "metric", *(f"x_{name}" for name in words)]
    known = {label: {row.get(label) for row in parts} - {None} for label in labels}
    grouped: dict[tuple[str, ...], dict[tuple[object, ...], list[Sums]]] = {}

    def sums(row: Cells) -> Sums:
        return {name: value for name in counts if isinstance(value := row.get(f"x_{name}"), int | float)}

    claims = []
    for suspect in suspects:
        fixed = tuple(label for label in labels if suspect.get(label) in known[label])
        if fixed not in grouped:
            grouped[fixed] = defaultdict(list)
            for part in parts:
                if not any(is_total(str(part.get(label))) for label in labels if label not in fixed):
                    grouped[fixed][tuple(map(part.get, fixed))].append(sums(part))
        name = listing(suspect[role] for role in ROLES if suspect.get(role))
        claims.append(Claim(f"the row of {name}", sums(suspect), grouped[fixed][tuple(map(suspect.get, fixed))]))
    return claims


def without_subtotals(
    rows: Sequence[TotalsRow], counts: Sequence[str], answer: bool | None, where: str
) -> tuple[list[TotalsRow], Subtotals]:
    """Levels of segments that stand for all the others. The first of the `counts` is the base."""
    experiments = defaultdict(list)
    for row in rows:
        experiments[row.experiment].append(row)
    kept, subtotals = set[int](), Subtotals()
    for group in experiments.values():
        parts, decided = _of_experiment(group, counts, answer, where)
        kept.update(map(id, parts))
        subtotals |= decided
    return [row for row in rows if id(row) in kept], subtotals


def _of_experiment(
    rows: Sequence[TotalsRow], counts: Sequence[str], answer: bool | None, where: str
) -> tuple[list[TotalsRow], Subtotals]:
    """Suspects are cleared one at a time, since each that is a real segment changes what the others must add up to."""
    base, answered = counts[0], False
    levels = {level for row in rows for level in enumerate(row.segment)}
    suspects = {(place, level) for place, level in levels if level == NO_LEVEL or may_be_total(level)}
    real: set[Kind] = set()
    while True:
        kinds = _by_kind(rows, suspects)
        parts = [row for kind, group in kinds.items() if kind in real or not any(kind) for row in group]
        claims = {kind: _claims(kind, group, parts) for kind, group in kinds.items() if any(kind) and kind not in real}
        odd = [kind for kind in claims if _difference(claims[kind], counts)]
        if not odd:
            break
        kind = min(odd, key=lambda kind: _rank(kind, claims[kind], base))
        if not parts or _is_blank_of_its_own(kind, kinds[kind], parts, base):
            real.add(kind)
        elif _is_too_small(kind, claims[kind], base):
            suspects -= _least_like_a_total(kind)
        elif answer is None:
            raise _question(where, _difference(claims[kind], counts) or "")
        elif answer:
            return _totals_alone(kind, kinds[kind], parts, where)
        else:
            answered = True
            suspects -= _least_like_a_total(kind)
    subtotals = Subtotals(frozenset(level for kind in claims for level in kind if level), answered)
    for place, level in _unnamed_totals(parts, counts):
        if answer is None:
            raise _question(where, f"{level} is the sum of the other levels, in every count of every variant", True)
        subtotals |= Subtotals(frozenset([level] if answer else []), answered=True)
        parts = [row for row in parts if not answer or row.segment[place] != level]
    return parts, subtotals


def _by_kind(rows: Sequence[TotalsRow], suspects: Collection[Level]) -> dict[Kind, list[TotalsRow]]:
    kinds = defaultdict(list)
    for row in rows:
        kind = tuple(level if (place, level) in suspects else None for place, level in enumerate(row.segment))
        kinds[kind].append(row)
    return kinds


def _claims(kind: Kind, suspects: Sequence[TotalsRow], parts: Sequence[TotalsRow]) -> list[Claim]:
    """One for each variant, day and level of the other columns."""

    def summed(rows: Sequence[TotalsRow]) -> dict[tuple[object, ...], dict[tuple[str, ...], dict[str, float]]]:
        cells: dict[tuple[object, ...], dict[tuple[str, ...], dict[str, float]]] = defaultdict(dict)
        for row in rows:
            others = [level for level, whole in zip(row.segment, kind, strict=True) if not whole]
            sums = cells[row.variant, row.day, *others].setdefault(row.segment, {})
            sums |= {name: sums.get(name, 0) + value for name, value in row.sums.items()}
        return cells

    beneath = summed(parts)
    return [
        Claim(f"{listing(segment)} in {cell[0]}", total, [*beneath[cell].values()])
        for cell, totals in summed(suspects).items()
        for segment, total in totals.items()
    ]


def _is_blank(kind: Kind) -> bool:
    return set(kind) <= {None, NO_LEVEL}


def _is_blank_of_its_own(kind: Kind, suspects: Sequence[TotalsRow], parts: Sequence[TotalsRow], base: str) -> bool:
    """Users with no level are a segment like any other, unless they are as many as all the rest."""
    everyone = Claim("", {base: sum(row.sums[base] for row in suspects)}, [row.sums for row in parts])
    return _is_blank(kind) and bool(everyone.mismatch([base]))


def _is_too_small(kind: Kind, claims: Sequence[Claim], base: str) -> bool:
    """For a name that only begins like a total."""
    is_unclear = any(level and level != NO_LEVEL and not is_total(level) for level in kind)
    return is_unclear and sum(claim.is_below_a_part(base) for claim in claims) >= len(claims) / 2


def _rank(kind: Kind, claims: Sequence[Claim], base: str) -> tuple[bool, bool, bool, float]:
    """The likeliest to be a real segment comes first."""
    says_total = any(level and is_total(level) for level in kind)
    size = sum(claim.total[base] for claim in claims)
    return says_total, not _is_too_small(kind, claims, base), not _is_blank(kind), size


def _least_like_a_total(kind: Kind) -> set[Level]:
    levels = [(place, level) for place, level in enumerate(kind) if level]
    return {min(levels, key=lambda pair: (is_total(pair[1]), pair[1] == NO_LEVEL))}


def _totals_alone(
    kind: Kind, totals: Sequence[TotalsRow], parts: Sequence[TotalsRow], where: str
) -> tuple[list[TotalsRow], Subtotals]:
    """Parts that miss their total overlap or lack someone, so the total is what counts everyone once."""
    covered = {(row.variant, row.day) for row in totals}
    kept = [*totals, *(row for row in parts if (row.variant, row.day) not in covered)]
    labels = frozenset(filter(None, kind))
    warning = f"{where}: the rows of {listing(sorted(labels))} are used, since the segments do not add up to them."
    return kept, Subtotals(labels, answered=True, warnings=(warning,))


def _unnamed_totals(rows: Sequence[TotalsRow], counts: Sequence[str]) -> list[Level]:
    """A column's largest level, where it is the sum of two or more others in several counts, whatever its name."""
    totals = []
    for place in range(len(rows[0].segment) if len(counts) > 1 else 0):
        sizes = Counter[str]()
        for row in rows:
            sizes[row.segment[place]] += round(row.sums[counts[0]])
        [(largest, _)] = sizes.most_common(1)
        kind = tuple(largest if other == place else None for other in range(len(rows[0].segment)))
        suspects = [row for row in rows if row.segment[place] == largest]
        claims = _claims(kind, suspects, [row for row in rows if row.segment[place] != largest])
        if len(sizes) > 2 and not _difference(claims, counts):
            totals.append((place, largest))
    return totals
