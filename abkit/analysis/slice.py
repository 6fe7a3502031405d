"""From the summary of a slice to its result."""

from collections.abc import Sequence

from msgspec.structs import asdict, replace

from abkit.analysis.effects.slices import level_tests, mixes, slice_rows
from abkit.config.settings import FollowUp
from abkit.model.slices import SliceSummary
from abkit.model.summary import Summary
from abkit.results.analysis import Experiment, SliceResult, SliceRow


def unanswered(question: FollowUp, whole: Summary, result: Experiment, currency: str | None) -> SliceResult:
    """What every slice of the experiment says, whatever its rows."""
    held = [decision for decision in result.decisions if not result.is_judged(decision.variant)]
    reasons = dict.fromkeys(decision.reason for decision in held)
    notices = [f"The experiment has no valid verdict, so these numbers are not judged. {text}" for text in reasons]
    if result.trigger:
        notices.append(f"This is within the {result.trigger.share:.1%} of assigned users who triggered.")
    return SliceResult(
        experiment=result.name,
        control=result.control,
        question=question,
        notices=notices,
        judged=[variant for variant in whole.design.treatments if result.is_judged(variant)],
        unit=result.unit,
        alpha=whole.design.alpha,
        currency=currency,
    )


def scorecard_slice(empty: SliceResult, result: Experiment, names: Sequence[str]) -> SliceResult:
    rows = [SliceRow(**asdict(row)) for name in names for row in result.metrics if row.name == name]
    return _with_rows(empty, result, rows)


def analyse_slice(empty: SliceResult, sliced: SliceSummary, whole: Summary, result: Experiment) -> SliceResult:
    rows = slice_rows(sliced, whole)
    return replace(
        _with_rows(empty, result, rows),
        mix=mixes(sliced, whole),
        heterogeneity=level_tests(sliced, whole, rows),
        left_out=sliced.left_out,
        judged=[] if sliced.in_doubt else empty.judged,
        notices=[*empty.notices, *sliced.notices],
    )


def _with_rows(empty: SliceResult, result: Experiment, rows: list[SliceRow]) -> SliceResult:
    """A definition's SQL is that of the whole experiment, so it is left out."""
    definitions = [replace(result.definition(name), sql="") for name in dict.fromkeys(row.name for row in rows)]
    return replace(empty, metrics=rows, definitions=definitions)
