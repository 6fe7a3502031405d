"""Put a question to the person at the terminal."""

from collections.abc import Sequence

import click

from abkit.choices import UNANSWERED, Ask, Question, override
from abkit.cli.console import printable, say
from abkit.config.file import parse_config, typed_settings
from abkit.errors import InputError

NONE = "none"


class Asker:
    """Says each question once, and then asks for its settings in turn."""

    def __init__(self) -> None:
        self.last: Question | None = None

    def __call__(self, question: Question, ask: Ask) -> Sequence[str] | None:
        say(f"\n{question.text}" if question != self.last else "")
        self.last = question
        options = [option for option in ask.options if option]
        takes_none = ask.several or "" in ask.options
        for number, option in enumerate(options, 1):
            say(f"  {option}" if any(map(str.isdigit, options)) else f"  {number}. {option}")
        ways = ["numbers or names, with commas" if ask.several else "a number or a name"] if options else ["a value"]
        ways += [NONE] if takes_none else []
        default = ",".join(ask.proposal) or UNANSWERED
        prompt = f"{ask.setting} ({'; '.join(ways)}; {UNANSWERED} leaves it open)"
        while True:
            typed = click.prompt(
                printable(prompt), default="", show_default=False, prompt_suffix=f" [{printable(default)}]: "
            )
            try:
                return _values(typed.strip(), ask, options, takes_none)
            except InputError as error:
                say(str(error))


def _values(typed: str, ask: Ask, options: Sequence[str], takes_none: bool) -> Sequence[str] | None:
    """Options that are numbers themselves, as variants may be, are not numbered."""
    if not typed or typed == UNANSWERED:
        return None if typed else ask.proposal or None
    if takes_none and typed.lower() == NONE and typed not in options:
        return [] if ask.several else [""]
    by_number = {str(number): option for number, option in enumerate(options, 1)}
    by_number = {} if any(map(str.isdigit, options)) else by_number
    parts = [part.strip() for part in typed.split(",")] if ask.several and typed not in options else [typed]
    values = [part if part in options else by_number.get(part, part) for part in parts]
    if options and not ask.setting.startswith(("columns.", "input.")) and not {*values} <= {*options}:
        raise InputError("Choose from the list.")
    parse_config(typed_settings([override(ask.setting, values, ask.several)]), "That will not do")
    return values
