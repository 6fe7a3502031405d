"""A doubt that matters, as a question: both results, and the setting that settles it."""

from collections.abc import Mapping

from abkit.choices import Ask, Question
from abkit.errors import listing, setting
from abkit.model.doubts import NO_VARIANT, Doubted
from abkit.results.analysis import DOUBTS, Definition, Doubt

# In the advice, {keep} and {drop} stand for the two flags.
ADVICE = {
    "bad_rows": "Correct those rows, or export them again. {keep} counts those that lack only a time, and {drop}"
    " accepts their loss.",
    "repeats": "If they were exported twice, add {drop}; if each really happened, {keep}.",
    "crossovers": "Find out why. If they were randomised once, add {keep}, which counts them in their first variant;"
    " if the variant has no part in it, {drop}.",
    "bots": "If they are bots, add {drop}; if they are people, {keep}.",
    "extremes": "Find them in the view user_facts, with abkit sql. If their rows are mistakes, or should not decide,"
    " add {drop}; if not, {keep}.",
    "unassigned": "If people get a new id when they sign in or pay, join the ids in the export, or set"
    " columns.device_id. Only if these ids are outside the experiment, add {drop}.",
    "missing_users": "Compare the assignment system's counts with the log's, and export the missing users. Only if"
    " none are missing, add {drop}.",
    "prediction": "Check that every variant logs its assignments at the same moment, and has all its history. If so,"
    " the difference is chance: add {keep}. If not, {drop}.",
}
UNKEPT_ROWS = "Correct those rows, or export them again. Only if they are lost alike in every variant, add {drop}."


def setting_of(doubted: Doubted) -> str:
    return "events.passive" if doubted.name == "passive" else f"doubts.{doubted.name}"


def question_of(doubted: Doubted, doubt: Doubt, metrics: Mapping[str, Definition]) -> Question:
    subject, other_way = DOUBTS[doubt.name]
    counts = [
        f"{count:,} {'of no known variant' if name == NO_VARIANT else f'in {name}'}"
        for name, count in doubt.counts.items()
    ]
    weight = doubted.weight
    share = (
        f", as many as {weight.share:.0%} of the {weight.event} rows that count in {weight.variant}"
        if weight and weight.share >= 0.01
        else ""
    )
    events = f" ({listing(doubted.events, 5)})" if doubted.events else ""
    other_way += ", at worst all in one variant" if doubted.ways[1:] else ""
    other_way += ", and with the other doubts treated likewise" if doubt.together else ""
    text = (
        f"{subject}{events}: {listing(counts)}{share}. As counted, the verdict on {doubt.variant} is {doubt.label}, and"
        f" its lift in {metrics[doubt.metric].label} {_lift(doubt.lift)}. {other_way}, that lift is about"
        f" {_lift(doubt.other_lift)}, and the verdict {doubt.other_label}."
    )
    if doubt.name == "passive":
        names = ",".join(doubted.events[:10])
        advice = (
            f"Name those that a system writes with no user there, as in {setting('events.passive', names)}, and the"
            " others in events.activity."
        )
        return Question(
            text, advice, tuple(Ask(key, doubted.events, several=True) for key in ("events.passive", "events.activity"))
        )
    options = ("keep", "drop") if doubted.can_keep else ("drop",)
    advice = UNKEPT_ROWS if doubt.name == "bad_rows" and not doubted.can_keep else ADVICE[doubt.name]
    flags = {answer: setting(doubt.setting, answer) for answer in ("keep", "drop")}
    return Question(text, advice.format(**flags), (Ask(doubt.setting, options),))


def _lift(lift: float | None) -> str:
    return "undefined" if lift is None else f"{lift:+.1%}"
