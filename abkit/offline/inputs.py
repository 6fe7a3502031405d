"""Find and load the files of an offline folder."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from abkit.config.settings import Config
from abkit.engine.duck import DuckEngine
from abkit.errors import InputError, listing
from abkit.names import plain_name
from abkit.quoting import literal
from abkit.sources import text
from abkit.sources.formats import LOOSE_TEXT, extension, is_readable, open_file, reading
from abkit.sources.roles import find
from abkit.sources.strict import Options, Schema, load_strict
from abkit.sources.table import Column, Reader, Table

USER = {"user_id": ("user_id", "user uid visitor_id customer_id query query_id qid q_id respondent respondent_id")}
ITEM = {"item_id": ("item_id", "item product_id sku movie_id video_id content_id doc_id document docno", "id")}
VARIANT = {"variant": ("variant", "model model_name algorithm run system group arm")}
ORDER = {"rank": ("rank", "position pos"), "score": ("score", "prediction")}
LISTS = Schema(VARIANT | USER | ITEM | ORDER, ("user_id", "item_id", "rank or score"), ("rank", "score"))
PAIRS = Schema(USER | ITEM, ("user_id", "item_id"))

# For each table: the words that its files' names begin with, and its columns.
TABLES: dict[str, tuple[str, Schema]] = {
    "recommendations": ("recommendations?|recs|recos?|runs?|results", LISTS),
    "previous": ("previous", LISTS),
    "truth": (
        "truth|ground_truth|qrels?|test",
        Schema(USER | ITEM | {"relevance": ("relevance", "rating rel grade label")}, PAIRS.required, ("relevance",)),
    ),
    "train": ("train|training", PAIRS),
    "recent": ("recent", Schema(USER, ("user_id",))),
    "items": ("items", Schema(ITEM, ("item_id",), features=True)),
    "predictions": (
        "predictions?",
        Schema(
            VARIANT | USER | ITEM | {"prediction": ("prediction", "predicted predicted_rating estimate score")},
            ("user_id", "item_id", "prediction"),
            ("prediction",),
        ),
    ),
    "metrics": (
        "metrics",
        Schema(
            VARIANT | {"metric": ("metric", "name"), "value": ("value",), "experiment": ("experiment",)},
            ("variant", "metric", "value"),
            ("value",),
        ),
    ),
    "preferences": (
        "preferences?",
        Schema(USER | {"preferred": ("preferred", "preference winner choice")}, ("user_id", "preferred")),
    ),
    "survey": (
        "survey|trust",
        Schema(
            VARIANT | USER | {"score": ("score", "trust trust_score rating")},
            ("variant", "user_id", "score"),
            ("score",),
        ),
    ),
}
TREC_RUN = ("user_id", None, "item_id", None, "score", "variant")
TREC_QRELS = ("user_id", None, "item_id", "relevance")
SEPARATE = ("recommendations", "predictions", "metrics", "preferences", "survey")


@dataclass(frozen=True)
class Inputs:
    """The loaded tables, each a view named offline_NAME, with the columns that its files have."""

    columns: dict[str, set[str]]
    files: dict[str, list[Path]]

    def label(self, table: str) -> str:
        return listing(self.files[table], 3)


def find_tables(folder: Path) -> dict[str, list[Path]]:
    files: dict[str, list[Path]] = {}
    with reading([str(folder)]):
        paths = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith((".", "~$")))
    for path in paths:
        loose = extension(path) in (".test", ".trec", ".run", ".qrels", "")
        for name, (words, _) in TABLES.items():
            named = re.match(f"({words})(_|$)", plain_name(path.name)) or re.fullmatch(words, extension(path)[1:])
            if named and (is_readable(path) or loose):
                files.setdefault(name, []).append(path)
                break
    return files


def load_inputs(engine: DuckEngine, folder: Path, catalogue: Path | None, config: Config) -> Inputs:
    files = ({"items": [catalogue]} if catalogue else {}) | find_tables(folder)
    if files.keys().isdisjoint(SEPARATE):
        raise InputError(f"{folder}: no offline input. Add recommendations.csv and truth.csv, or metrics.csv.")
    options = Options(config.input.encoding, config.input.decimal)
    columns = {
        name: load_strict(engine, f"offline_{name}", paths, TABLES[name][1], options, _open)
        for name, paths in files.items()
    }
    return Inputs(columns, files)


def _open(path: Path, reader: Reader) -> list[Table]:
    """Lists with no variant column are the model that their file's name ends in: recommendations_als.csv."""
    tables = _trec(path, reader) or open_file(path, str(path), reader)
    model = re.sub(r"^[A-Za-z]+[-_ .]?", "", path.name.partition(".")[0]) or "model"
    names = " ".join(VARIANT["variant"]).split()
    return [
        replace(table, optional=table.optional and bool(table.part))
        if any(find(table, name) for name in names) or "" in table.columns or path.name.lower().startswith("items")
        else replace(table, columns=table.columns | {"arm": Column(literal(model))}, optional=bool(table.part))
        for table in tables
    ]


def _trec(path: Path, reader: Reader) -> list[Table]:
    """A TREC run or qrels file: fields separated by spaces, and no header."""
    if is_readable(path) and extension(path) not in (*LOOSE_TEXT, ".tsv"):
        return []
    with reading([str(path)]):
        fields = next((line.split() for line in text.first_lines(path, reader.encoding, str(path)) if line.strip()), [])
        layout = {6: TREC_RUN, 4: TREC_QRELS}.get(len(fields))
        if not layout or any(map(reader.knows, fields[:4])) or not re.fullmatch(r"[-+\d.eE]+", fields[3]):
            return []
        ready = text.for_engine(path, reader)
    words = r"regexp_extract_all(line, '\S+')"
    cells = {
        role: Column(f"CASE WHEN len({words}) = {len(layout)} THEN {words}[{place}] WHEN len({words}) > 0 THEN '' END")
        for place, role in enumerate(layout, 1)
        if role
    }
    options = ", auto_detect = false, header = false, delim = e'\\x01', quote = '', columns = {'line': 'VARCHAR'}"
    return [Table(str(path), cells, "read_csv", ready, f"{options}, compression = '{text.compression(ready)}'")]


def offline_folder(folder: Path) -> Path | None:
    return next((path for path in sorted(folder.iterdir()) if path.name.lower() == "offline" and path.is_dir()), None)
