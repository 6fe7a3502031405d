"""Hand a result to the user: its files, its summary, and a browser."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from abkit.urls import without_secrets

if TYPE_CHECKING:
    from abkit.results.analysis import Analysis, Data

_VALUE = r"(?:(?:'[^'\n]*'|\"'\")+|[^\s'=]+=\S*?)"
ENDING = re.compile(rf" ((?:--set {_VALUE} )*--set {_VALUE})\.(?:( )(?=[A-Z])|$)")
# A whole command, whose last value may itself be a full stop.
COMMAND = re.compile(r"\s*abkit [a-z]+ ")


def printable(text: str) -> str:
    """Text whose control characters, which came from the input, cannot steer the terminal."""
    return "".join(c if c in "\n\t" or c.isprintable() else " " for c in text)


def pastable(text: str) -> str:
    """Flags that end a sentence get a line of their own, since its full stop would be copied with them."""

    def set_apart(match: re.Match[str]) -> str:
        return f"\n    {match[1]}" + ("\n" if match[2] else "")

    lines = text.split("\n")
    return "\n".join(line if COMMAND.match(line) else ENDING.sub(set_apart, line) for line in lines)


def say(text: str, to_stderr: bool = False) -> None:
    encoding = (sys.stderr if to_stderr else sys.stdout).encoding or "utf-8"
    click.echo(pastable(printable(text)).encode(encoding, "replace").decode(encoding), err=to_stderr)


def deliver(data: "Data", text: str, json_path: Path | None, files: dict[Path, str | bytes] | None = None) -> None:
    """Write the files, then print the summary, or with `--json -` the JSON."""
    from abkit.output import write_files
    from abkit.results.analysis import to_json

    piped = str(json_path) == "-"
    files = dict(files or {})
    if json_path and not piped:
        files[json_path] = to_json(data)
    write_files(files)
    say(text, to_stderr=piped)
    if piped:
        click.echo(to_json(data).encode(), nl=False)
    for path in files:
        say(f"Wrote {path}", to_stderr=True)


def deliver_report(
    analysis: "Analysis",
    outs: tuple[Path, ...],
    json_path: Path | None,
    show: bool,
    verbose: bool,
    words: Sequence[str] = (),
) -> None:
    """Notes on the input are always said, since they tell of what was not read."""
    from abkit.report.exports import render
    from abkit.report.overview import detailed
    from abkit.report.terminal import analysis_text

    notices = [notice for experiment in detailed(analysis) for notice in experiment.notices]
    for notice in dict.fromkeys(analysis.notices + (notices if verbose else [])):
        say(f"Note: {notice}", to_stderr=True)
    text = analysis_text(analysis, [*map(without_secrets, words)], verbose)
    deliver(analysis, text, json_path, {path: render(analysis, path) for path in outs})
    open_in_browser(outs[0], show)


def open_in_browser(path: Path, show: bool) -> None:
    import webbrowser

    if show and not webbrowser.open(path.resolve().as_uri()):
        say(f"No browser was found. Open {path} yourself.", to_stderr=True)
