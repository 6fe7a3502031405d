"""What abkit decided that the data means, and what it must ask."""

import json
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

# A choice is certain if the name is one of the trade's, matched as whole words, and the values agree with it.
Basis = Literal["set", "certain", "guessed"]
# In --set, the value of a setting that is yet to be answered. It changes nothing.
UNANSWERED = "?"


class Choice(Struct, frozen=True, order=True):
    """`setting` is the key that makes or changes the choice."""

    subject: str
    value: str
    basis: Basis
    setting: str


class Ask(Struct, frozen=True):
    """One setting to give, with the values to choose from. There is a `proposal` only where the evidence is strong.

    A setting that takes `several` values is a list. With no `options`, any value may do.
    """

    setting: str
    options: tuple[str, ...] = ()
    proposal: tuple[str, ...] = ()
    several: bool = False


class Question(Struct, frozen=True):
    """Something that only the analyst knows. `advice` says in words how to answer it, and `asks` with which settings.

    While one that `holds` the verdict is open, there is none.
    """

    text: str
    advice: str = ""
    asks: tuple[Ask, ...] = ()
    holds: bool = True

    def __str__(self) -> str:
        return f"{self.text} {self.advice}".strip()


def merged_asks(questions: Iterable[Question]) -> list[Ask]:
    """Each setting once, with all that any question offers or proposes for it."""
    merged: dict[str, Ask] = {}
    for ask in (ask for question in questions for ask in question.asks):
        earlier = merged.get(ask.setting, ask)
        options = tuple(dict.fromkeys(earlier.options + ask.options))
        proposal = tuple(dict.fromkeys(earlier.proposal + ask.proposal))
        merged[ask.setting] = Ask(ask.setting, options, proposal, earlier.several or ask.several or len(proposal) > 1)
    return list(merged.values())


def override(setting: str, values: Sequence[str], several: bool = False) -> str:
    """KEY=VALUE, as --set takes it. A value is quoted only if it would be read as something else."""
    is_odd = any("," in value or value != value.strip() or value.startswith(("[", "{", '"', "'")) for value in values)
    is_toml_table = setting.startswith("metrics.") or setting.endswith((".split", ".phases"))
    if is_odd and not is_toml_table:
        return f"{setting}={json.dumps(list(values) if several else values[0], ensure_ascii=False)}"
    return f"{setting}={','.join(values)}"


def proposed(ask: Ask) -> str:
    """KEY=VALUE with the proposal, or with a mark that leaves the question open."""
    return override(ask.setting, ask.proposal or [UNANSWERED], ask.several)


def own_key(experiment: str, name: str, alone: bool) -> str:
    """The key of one experiment's setting, which leaves any others in the log alone."""
    quoted = '"' + experiment.replace('"', '""') + '"' if {".", '"'} & {*experiment} else experiment
    return f"experiment.{name}" if alone else f"experiments.{quoted}.{name}"
