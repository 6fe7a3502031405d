"""How a player reports the time watched: once for each play, as a running total, or as the time since its last row."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from abkit.choices import Ask, Basis, Question
from abkit.config.settings import WatchForm
from abkit.errors import listing, setting
from abkit.names import key, words_of
from abkit.schema import vocabulary

SETTING = "input.watch_time"
FORMS: dict[WatchForm, str] = {
    "cumulative": "the total so far",
    "increment": "the time since the row before",
    "play": "a whole play",
}
# The form need not be known if it changes the total by less than this share.
NEGLIGIBLE = 0.005
# So many steps of another form, and this share of a variant's or an event's, show that forms are mixed.
MIXED_STEPS, MIXED_SHARE = 10, 0.03
# An id, or a duration, is taken for the play's or the item's if this share of the rows agrees.
MOSTLY = 0.9
# A variant with fewer rows may show no heartbeat by chance.
MANY_ROWS = 100
# A heartbeat may be this many times the usual one.
LATE = 1.5
# A play whose first row is this many times as large as any should be began in the middle. Less may be a lost row.
RESUMED = 2
# Lengths with no unit are not taken for seconds if a tenth of them, or half, would be longer than these.
TOO_LONG, USUALLY_TOO_LONG = 6 * 3600, 2.5 * 3600
# Nor if the usual play would last this many times its item, or hardly any would reach this share of it.
TOO_MANY_LOOPS, TOO_LITTLE = 10, 0.05


class Steps(NamedTuple):
    """A row of reading/play_steps.sql. A step leads from one of a user's rows on an item to the next, soon after.

    `grown` steps add the time that passed, or the usual beat, to the value before. `stepped` ones are that time, and
    `level` ones the value before as well. `overfull` ones rise to more than that time, and have the sum `overflow`.
    `echoes` repeat the value at once, under another event's name. `at_stake` is the sum that a running total would
    count twice. Of the `late_openings`, an item's first rows with several beats, those `carried_over` are one beat on
    from the user's last row on another item.
    """

    rows: int = 0
    total: float = 0
    copies: int = 0
    rises: int = 0
    ties: int = 0
    falls: int = 0
    grown: int = 0
    stepped: int = 0
    level: int = 0
    late_openings: int = 0
    carried_over: int = 0
    overfull: int = 0
    overflow: float = 0
    echoes: int = 0
    in_time: int = 0
    new_ids: int = 0
    at_stake: float = 0

    @property
    def pairs(self) -> int:
        return self.rises + self.ties + self.falls

    @property
    def is_negligible(self) -> bool:
        return self.at_stake <= NEGLIGIBLE * self.total and self.copies <= self.rows / 3

    @property
    def mostly_rise(self) -> bool:
        return self.rises > 2 * self.falls


class Beat(NamedTuple):
    """Of one variant: the median and upper quartile of the rises, and the ninth decile of the plays' first values.

    Of the first values that other rows follow, a tenth are below `small_opening`, and 1% above `large_opening`.
    """

    usual: float | None
    large: float | None
    first: float | None
    small_opening: float | None = None
    large_opening: float | None = None


@dataclass(frozen=True)
class Reporting:
    """`beat` is the usual rise of a running total, if it has one. It `keeps_time` if its rises fit the timestamps.

    A play's `first_row` is at most so large, unless it `resumes` in the middle of its item. With `ids_part_plays`, a
    play's rows share their id.
    """

    form: WatchForm = "play"
    basis: Basis = "certain"
    beat: float | None = None
    first_row: float = 0
    resumes: bool = False
    keeps_time: bool = False
    ids_part_plays: bool = True
    question: Question | None = None


def pooled(parts: Iterable[Steps]) -> Steps:
    return Steps(*map(sum, zip(*parts, strict=True)))


def form_of(steps: Steps) -> WatchForm | None:
    """What the steps show, if they show one form."""
    if steps.grown > (steps.rises + steps.falls) / 2 and steps.grown > steps.stepped and steps.mostly_rise:
        return "cumulative"
    if steps.stepped > steps.pairs / 2 and steps.stepped > NEGLIGIBLE * steps.rows:
        return "increment"
    is_level = steps.ties > steps.pairs / 3 or steps.copies > steps.rows / 3
    falls_as_often = steps.falls >= MIXED_STEPS and not steps.mostly_rise and not is_level
    keeps_rising = steps.rises > max(steps.rows / 10, MIXED_STEPS) and steps.mostly_rise
    return "play" if falls_as_often or (steps.is_negligible and not keeps_rising) else None


def of_shares(steps: Mapping[tuple[str, str], Steps], beats: Sequence[Beat]) -> Reporting:
    """A share watched is never an increment: it is a progress mark, or tells of a whole play."""
    whole = pooled(steps.values())
    are_marks = (whole.mostly_rise or whole.ties > whole.falls + whole.rises) and form_of(whole) != "play"
    return _reporting("cumulative", "certain", whole, beats) if are_marks else Reporting()


def of_times(
    column: str, steps: Mapping[tuple[str, str], Steps], beats: Sequence[Beat], given: WatchForm | None
) -> Reporting:
    """`steps` are by variant and logged event."""
    whole = pooled(steps.values())
    variants = sorted({variant for variant, _ in steps})
    by_variant = {name: form_of(pooled(steps[part] for part in steps if part[0] == name)) for name in variants}
    # Where plays resume, a lone large value is a place in the item, so it cannot be another variant's whole play.
    are_places = form_of(whole) == "cumulative" and _reporting("cumulative", "certain", whole, beats).resumes
    large = [name for name in variants if sum(steps[part].rows for part in steps if part[0] == name) >= MANY_ROWS]
    has_whole_plays = any(by_variant[name] == "play" for name in large)
    if {"cumulative", "increment"} <= {*by_variant.values()} or (are_places and has_whole_plays):
        return Reporting("increment", "guessed", question=_variants_differ(column, by_variant))
    if form_of(whole) == "cumulative" and whole.carried_over >= max(MIXED_STEPS, whole.late_openings / 2):
        question = Question(
            f"{column} runs on from one item to the next, so it does not tell how far each was watched.",
            "Export the total of each play, or the time since the row before.",
        )
        return replace(_reporting("cumulative", "guessed", whole, beats), question=question)
    if whole.echoes > (whole.pairs + whole.copies) / 2 and given != "increment":
        # Such as the total on both video_complete and video_end, which counts once if it is read as the total so far.
        return Reporting("cumulative", "set" if given else "certain")
    if given:
        return _reporting(given, "set", whole, beats)
    form = form_of(whole)
    odd = [part for part in sorted(steps) if form and _contradicts(steps[part], form)]
    if form and not odd:
        return _reporting(form, "certain", whole, beats)
    guess = form or ("cumulative" if whole.mostly_rise else "increment")
    return Reporting(guess, "guessed", question=_which_form(column, guess, odd))


def _contradicts(steps: Steps, form: WatchForm) -> bool:
    if form == "increment":
        return steps.overfull >= MIXED_STEPS and steps.overflow > MIXED_SHARE * steps.total
    of_another = steps.level if form == "cumulative" else steps.grown / 10
    return of_another >= max(MIXED_STEPS, MIXED_SHARE * steps.pairs)


def _reporting(form: WatchForm, basis: Basis, steps: Steps, beats: Sequence[Beat]) -> Reporting:
    """An id that changes with nearly every heartbeat names the row, and not the play."""
    plain = Reporting(form, basis, ids_part_plays=steps.new_ids <= (1 - MOSTLY) * (steps.grown + steps.stepped))
    beat = max((each.usual or 0 for each in beats), default=0)
    if form != "cumulative" or not beat or any((each.large or 0) > LATE * beat for each in beats):
        return plain
    first_row = LATE * max(beat, *(each.small_opening or 0 for each in beats))
    resumes = any((each.large_opening or 0) > RESUMED * first_row for each in beats)
    # A large value with no row after it is a whole play, in a log whose plays all begin at the start.
    if not resumes and any((each.first or 0) > first_row for each in beats):
        return plain
    return replace(plain, beat=beat, first_row=first_row, resumes=resumes, keeps_time=steps.in_time > steps.rises / 2)


def _which_form(column: str, guess: WatchForm, odd: Sequence[tuple[str, str]]) -> Question:
    text = f"A user has several rows of {column} on one item, and they do not show what each one holds."
    flags = [f"if {meaning}, {setting(SETTING, form)}" for form, meaning in FORMS.items()]
    advice = f"Say what a row holds: {'; '.join(flags)}."
    if odd:
        places = listing((f"{event} in {variant}" if variant else event for variant, event in odd), 4)
        text = f"Most rows of {column} hold {FORMS[guess]}, but many of {places} do not."
        advice += " If they do differ, keep one kind: name the others' event in events.activity, or export them alike."
    return Question(f"{text} The numbers take it as {FORMS[guess]}.", advice, (Ask(SETTING, tuple(FORMS)),))


def _variants_differ(column: str, forms: Mapping[str, WatchForm | None]) -> Question:
    said = [f"{FORMS[form]} in {variant or 'no variant'}" for variant, form in forms.items() if form]
    return Question(
        f"{column} holds {' and '.join(said)}, so the variants cannot be compared.", "Export it in one form for all."
    )


def has_unit(name: str) -> bool:
    return any(word in vocabulary.TIME_UNITS for word in words_of(name))


class Lengths(NamedTuple):
    """Of the time watched or the duration, in seconds: the median and the ninth decile."""

    usual: float
    long: float

    @property
    def are_too_long(self) -> bool:
        return self.usual > USUALLY_TOO_LONG or self.long > TOO_LONG


def doubted_units(
    unitless: Mapping[str, str], lengths: Mapping[str, Lengths], loops: float, furthest: float | None
) -> list[Question]:
    """`unitless` has the column of each role that names no unit.

    Of the time watched over the duration, `loops` is the median, and `furthest` what only 1% of many plays exceed.
    """
    is_explained = any(lengths[role].are_too_long for role in unitless)
    questions = []
    for role, column in unitless.items():
        if lengths[role].are_too_long:
            text = f"As seconds, a tenth of {column} would be over {lengths[role].long / 3600:,.1f} hours."
            likely = "ms"
        elif loops > TOO_MANY_LOOPS and not is_explained:
            text = f"With {column} as seconds, the usual play would last {loops:,.0f} times its item."
            likely = "ms" if role == "watch_time" else "min"
        elif furthest is not None and furthest < TOO_LITTLE and not is_explained:
            text = f"With {column} as seconds, hardly any play would get past {furthest:.1%} of its item."
            likely = "min" if role == "watch_time" else "ms"
        else:
            continue
        name = f"input.{role}_unit"
        advice = f"Give its unit, which is ms, s or min, as in {setting(name, likely)}."
        questions.append(Question(text, advice, (Ask(name, ("ms", "s", "min")),)))
    return questions


def unread_duration(column: str) -> Question:
    return Question(
        f"{column} is not taken for the item's duration: it holds no lengths of time, or differs within an item.",
        f"Without one, gains from shorter items go unnoticed. If it is the duration, correct it, or add"
        f" {setting('columns.duration', column)}.",
        holds=False,
    )


def duration_column(names: Iterable[str]) -> str | None:
    """The surest name for an item's duration."""
    ranks = {name: rank for name in names if (rank := vocabulary.rank_as(name, "duration")) is not None}
    return min(ranks, key=lambda name: (ranks[name], name), default=None)


def listed_duration(names: Sequence[str]) -> str | None:
    """A catalogue has plainer names for it too."""
    plain = (name for name in names if key(name) in map(key, vocabulary.LISTED_DURATIONS.split()))
    return duration_column(names) or next(plain, None)


def play_id_column(names: Iterable[str]) -> str | None:
    return next((name for name in names if vocabulary.is_among(name, vocabulary.PLAY_IDS)), None)
