"""Read the files in which candidate rankers order the logged requests."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from abkit.config.settings import Config
from abkit.engine.duck import DuckEngine, open_duckdb
from abkit.errors import InputError, listing
from abkit.offline.inputs import MAX_MODELS, open_with_models
from abkit.quoting import literal, literals
from abkit.read.formats import extension
from abkit.read.table import Reader, Table
from abkit.schema.offline_tables import CANDIDATE, table_of_file
from abkit.schema.scores import possible_scores
from abkit.schema.strict import Options, load_strict, usual_spellings

Key = Literal["request", "user", "both"]


@dataclass(frozen=True)
class CandidateFile:
    """One model's rows, as Parquet: checksums of the `user_hash`, `request_hash` and `item_hash`, and the `merit`.

    `has` says which of the first two the file gave. Only with `has_scores` do merits compare between requests.
    `example` is one of its item ids.
    """

    model: str
    label: str
    path: Path
    has: Key
    has_scores: bool
    example: str


def read_candidates(
    paths: Sequence[Path], config: Config, scratch: Path, memory_limit: str | None, by_file: bool = True
) -> list[CandidateFile]:
    """They get an engine of their own, since that of the logs may be locked, or be kept in a file."""
    candidates: list[CandidateFile] = []
    options = Options(config.input.encoding, config.input.decimal)
    for path in paths:
        if not path.is_file():
            raise InputError(f"{path}: no such file. Give one with request_id or user_id, item_id, and score or rank.")
        with open_duckdb(memory_limit=memory_limit) as engine:
            name = path.name.partition(".")[0] if by_file else None
            columns = load_strict(engine, "candidate", [path], CANDIDATE, options, partial(_open, name))
            for model, spellings in _models(engine, path).items():
                if earlier := next((one.label for one in candidates if one.model == model), None):
                    raise InputError(f"{path}: has the model {model}, as {earlier} has. Rename one, or join the files.")
                target = scratch / f"candidate_{len([*scratch.glob('candidate_*')])}.parquet"
                candidates.append(_saved(engine, model, spellings, columns, path, target))
    return candidates


def _open(model: str | None, path: Path, reader: Reader) -> list[Table]:
    """A copy of the log with new scores may still hold the old ones, and no name says which are which."""
    tables = open_with_models(CANDIDATE, {}, path, reader, model)
    is_lists = table_of_file(path.name, extension(path)) == "recommendations"
    for table in () if is_lists else tables:
        if len(several := possible_scores(table.columns)) > 1:
            raise InputError(
                f"{table.label}: has several columns of scores ({listing(several)}). Keep the candidate's, and name it"
                " score. For several candidates, add a model column, or give a file for each."
            )
    return tables


def _models(engine: DuckEngine, path: Path) -> dict[str, list[str]]:
    counted = engine.rows(f"SELECT variant, count(*) FROM candidate GROUP BY 1 LIMIT {MAX_MODELS + 1}")
    rows: dict[str, int] = dict(counted)
    if not all(rows) or len(rows) > MAX_MODELS:
        raise InputError(f"{path}: each row must name one of at most {MAX_MODELS} models. Check the model column.")
    usual = usual_spellings(rows)
    return {model: [name for name in rows if usual[name] == model] for model in sorted({*usual.values()})}


def _saved(
    engine: DuckEngine, model: str, spellings: list[str], columns: set[str], path: Path, target: Path
) -> CandidateFile:
    order = next(role for role in ("rank", "score", "position") if role in columns)
    keys = [role for role in ("request_id", "user_id") if role in columns]
    rows = f"(SELECT * FROM candidate WHERE variant IN ({literals(spellings)}))"
    lacking = f"count(*) - count({order}), count(*) - count({keys[0]})"
    [(*empty, example)] = engine.rows(f"SELECT {lacking}, min(item_id) FROM {rows}")
    for role, count in zip((order, keys[0]), empty, strict=True):
        if count:
            raise InputError(f"{path}: {role} is empty in {count:,} rows. Fill them in, or remove them.")
    hashes = "hash(user_id) AS user_hash, hash(request_id) AS request_hash, hash(item_id) AS item_hash"
    merit = "score" if order == "score" else f"-{order}"
    engine.connection.execute(
        f"COPY (SELECT {hashes}, {merit} AS merit FROM {rows}) TO {literal(str(target))} (COMPRESSION uncompressed)"
    )
    has: Key = "both" if keys[1:] else "request" if keys == ["request_id"] else "user"
    return CandidateFile(model, str(path), target, has, order == "score", listing([example]))
