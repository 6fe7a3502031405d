"""Turn a refusal into one that lists every problem, and ends with a command to paste."""

import json
import shlex
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from abkit.commands.inputs import ConfigSource, Inputs, find_config
from abkit.commands.measuring import measure_experiments
from abkit.commands.workspace import Runtime, open_logs
from abkit.config.settings import Config
from abkit.engine.duck import open_duckdb
from abkit.errors import InputError, NeedsSetting, NotUnderstood, setting
from abkit.events.diagnosis import Diagnosis, diagnose
from abkit.events.gathering import gathering
from abkit.events.load import fetch
from abkit.events.pushdown import Reach
from abkit.read.find import find_logs
from abkit.read.formats import is_spark_frame
from abkit.read.stored.connections import is_connection
from abkit.urls import is_url

# Proposals are tried on input up to this size, to find the problems that lie behind them.
MAX_TRIED_BYTES = 200_000_000
ROUNDS = 5


def overrides_of(settings: Mapping[str, list[str]]) -> list[tuple[str, str]]:
    """A list is written as TOML, and so is one pattern of files, which may hold a comma."""
    return [
        (key, values[0] if len(values) == 1 and key != "input.ignore" else json.dumps(values, ensure_ascii=False))
        for key, values in settings.items()
    ]


def examine(inputs: Inputs, source: ConfigSource, error: InputError, outputs: Collection[Path] = ()) -> Diagnosis:
    """Propose settings, try them, and go on to whatever is refused next."""
    found: Diagnosis = Diagnosis()
    for _ in range(ROUNDS):
        before = len(found.problems)
        try:
            _propose(found, inputs, proposed_config(inputs, source, found), error, outputs)
            if found.hopeless or len(found.problems) == before:
                break
            _try(found, inputs, proposed_config(inputs, source, found), outputs)
            return found
        except InputError as later:
            error = later
    if found.problems and not found.hopeless:
        found.give_up(str(error))
    return found


def proposed_config(inputs: Inputs, source: ConfigSource, found: Diagnosis) -> Config:
    return find_config(source, inputs.paths, [f"{key}={value}" for key, value in overrides_of(found.settings)])


def _propose(found: Diagnosis, inputs: Inputs, config: Config, error: InputError, outputs: Collection[Path]) -> None:
    if isinstance(error, NeedsSetting) and not error.key.startswith("columns."):
        return found.propose(str(error), **{error.key: error.choices[0]})
    with gathering(inputs.paths, inputs.others, config, outputs, Reach(), None) as logs, open_duckdb() as engine:
        more = diagnose(engine, fetch(logs.files, engine.scratch)[0], config)
    if any(problem not in found.problems for problem in more.problems):
        found.problems = list(dict.fromkeys(found.problems + more.problems))
        found.settings |= {key: [*found.settings.get(key, []), *values] for key, values in more.settings.items()}
    found.understood, found.hopeless = found.understood or more.understood, more.hopeless


def _try(found: Diagnosis, inputs: Inputs, config: Config, outputs: Collection[Path]) -> None:
    files, _ = find_logs(inputs.paths, config.input.ignore, outputs)
    remote = config.sources or any(is_url(own) or is_connection(own) for _, own in inputs.others)
    if remote or sum(file.path.stat().st_size for file in files if file.path) > MAX_TRIED_BYTES:
        return
    with open_logs(inputs, config, Runtime(), lambda _: None, outputs) as space:
        summaries = measure_experiments(space, space.log.experiments, None, None, False).summaries
    if summaries and (unit := summaries[0].diagnostics.likely_unit):
        column, values = unit
        problem = (
            f"Each of the {values:,} values of {column} lies in one variant, so below they are what was randomised."
        )
        found.propose(problem, columns__unit=column)


@contextmanager
def advising(inputs: Inputs, source: ConfigSource, words: list[str], outputs: Collection[Path]) -> Iterator[None]:
    """`words` are those of the command that was run."""
    try:
        yield
    except NotUnderstood as error:
        found = (
            Diagnosis()
            if any(is_spark_frame(frame) for _, frame in inputs.others)
            else examine(inputs, source, error, outputs)
        )
        if not found.problems:
            raise
        lines = [*_section("Understood", found.understood), *_section("Missing or unclear", found.problems)]
        if not found.hopeless:
            lines += ["Check these choices, which are the likeliest, then run:", _command(inputs, source, words, found)]
        raise InputError("\n".join(["The input cannot be analysed as it is.", *lines])) from None


def _section(title: str, lines: list[str]) -> list[str]:
    return [f"{title}:", *(f"  {line}" for line in lines)] if lines else []


def _command(inputs: Inputs, source: ConfigSource, words: list[str], found: Diagnosis) -> str:
    if inputs.words is not None and not isinstance(source, Mapping):
        return " ".join([shlex.join(words), *(setting(key, value) for key, value in overrides_of(found.settings))])
    config: dict[str, dict[str, object]] = {}
    for key, values in found.settings.items():
        section, _, name = key.partition(".")
        config.setdefault(section, {})[name] = {"true": True}.get(
            values[0], values if len(values) > 1 or name == "ignore" else values[0]
        )
    return f"abkit.analyze(..., config={config!r})"
