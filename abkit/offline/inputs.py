"""Find and load the files of an offline folder."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from abkit.config.settings import Config
from abkit.engine.duck import DuckEngine
from abkit.errors import InputError, listing
from abkit.names import key, plain_name
from abkit.offline import trec
from abkit.quoting import case, literal, literals
from abkit.read.formats import JSON, LOOSE_TEXT, extension, is_readable, open_file, reading
from abkit.read.table import Column, Reader, Table
from abkit.schema.matching import known_keys, match_roles
from abkit.schema.strict import Options, Schema, load_strict, usual_spellings

MAX_MODELS = 100
MAX_SPELLINGS = 10 * MAX_MODELS
TIES = ("tie", "both", "neither", "same", "equal", "none", "no preference")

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
KNOWN_COLUMNS = {name for _, schema in TABLES.values() for name in known_keys(schema.vocabulary)}
# The tables that a file of each layout can be. It is the first, unless its name says otherwise.
TREC_TABLES = {trec.RUN: ("recommendations", "previous", "predictions"), trec.QRELS: ("truth", "train", "recent")}
TREC_EXTENSIONS = (".test", ".trec", ".run", ".qrels", "")
SEPARATE = ("recommendations", "predictions", "metrics", "preferences", "survey")


@dataclass(frozen=True)
class Inputs:
    """The loaded tables, each a view named offline_NAME, with the columns that its files have."""

    columns: dict[str, set[str]]
    files: dict[str, list[Path]]
    models: list[str]
    warnings: list[str]

    def label(self, table: str) -> str:
        return listing(self.files[table], 3)


@dataclass
class Files:
    """The files of each table, and the layout of those that are in a TREC format."""

    tables: dict[str, list[Path]] = field(default_factory=dict)
    layouts: dict[Path, trec.Layout] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def _knows(column: str) -> bool:
    return key(column) in KNOWN_COLUMNS


def _named_table(path: Path) -> str | None:
    """The table that a file's name begins with or, failing that, ends in."""
    begins = [name for name, (words, _) in TABLES.items() if re.match(f"({words})(_|$)", plain_name(path.name))]
    ends = [name for name, (words, _) in TABLES.items() if re.fullmatch(words, extension(path)[1:])]
    return next(iter(begins + ends), None)


def find_files(folder: Path, encoding: str) -> Files:
    """A TREC file is known by its content, and any other by its name."""
    with reading([str(folder)]):
        paths = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith((".", "~$")))
    files, unnamed, unread = Files(), [], []
    for path in paths:
        table = _named_table(path)
        layout = trec.layout_of(path, encoding, _knows)
        if layout is trec.QRELS and table and table not in TREC_TABLES[layout] and extension(path) != ".qrels":
            # Four fields say less than a name does: this may be a list that lacks its header.
            layout = None
        if layout:
            files.layouts[path] = layout
            if table not in TREC_TABLES[layout]:
                unnamed.append(path)
                continue
        if table and (layout or is_readable(path) or extension(path) in TREC_EXTENSIONS):
            files.tables.setdefault(table, []).append(path)
        elif extension(path) not in JSON | LOOSE_TEXT and is_readable(path):
            unread.append(path)
    # Further judgements would change every score, so they are not added to those that are named as the truth.
    has_truth = "truth" in files.tables
    for path in unnamed:
        layout = files.layouts[path]
        if layout is trec.QRELS and has_truth:
            unread.append(path)
        else:
            files.tables.setdefault(TREC_TABLES[layout][0], []).append(path)
            files.warnings.append(f"{path.name} is read as a TREC {layout.name} file, by its content.")
    if unread:
        files.warnings.append(
            f"Not read as offline input: {listing(sorted(path.name for path in unread))}."
            " To use a file, begin its name with that of its table, such as recommendations or truth."
        )
    return files


def load_inputs(engine: DuckEngine, folder: Path, catalogue: Path | None, config: Config) -> Inputs:
    options = Options(config.input.encoding, config.input.decimal, composed=True)
    files = find_files(folder, options.encoding)
    tables = ({"items": [catalogue]} if catalogue else {}) | files.tables
    if tables.keys().isdisjoint(SEPARATE):
        missing = f"{folder}: no offline input. Add recommendations.csv and truth.csv, or metrics.csv."
        raise InputError(" ".join([missing, *files.warnings]))
    columns, warnings = {}, list(files.warnings)
    for name, paths in tables.items():
        reader = Reader(engine.connection, engine.scratch, options.encoding, _knows)
        opened = {path: trec.open_trec(path, files.layouts[path], reader) for path in paths if path in files.layouts}
        runs = [table for path, table in opened.items() if files.layouts[path] is trec.RUN]
        if alike := trec.sharing_a_tag(runs, reader):
            renamed = {path: trec.with_tag(table, path.name) for path, table in opened.items() if table in alike}
            warnings.append(f"Runs that share a tag are named by their files: {listing(p.name for p in renamed)}.")
            opened |= renamed
        schema = TABLES[name][1]
        columns[name] = load_strict(engine, f"loaded_{name}", paths, schema, options, partial(_open, schema, opened))
    models, respelled = _settle_models(engine, folder, list(tables))
    warnings += [f"The model '{name}' is read as '{usual}'." for name, usual in respelled.items()]
    return Inputs(columns, tables, models, warnings)


def _open(schema: Schema, opened: dict[Path, Table], path: Path, reader: Reader) -> list[Table]:
    """Rows with no variant column are the model that their file's name ends in, as in recommendations_als.csv, or
    that names their sheet, if several sheets hold such rows."""
    if path in opened:
        return [opened[path]]
    tables = [replace(t, optional=t.optional and bool(t.part)) for t in open_file(path, str(path), reader)]
    if "variant" not in schema.vocabulary:
        return tables
    roles = {table.label: match_roles(table, schema.vocabulary, {}) for table in tables}
    needs = [need.split(" or ") for need in schema.required if need != "variant"]
    nameless = [table for table in tables if "variant" not in roles[table.label] and "" not in table.columns]
    by_sheet = sum(all(roles[table.label].keys() & need for need in needs) for table in nameless) > 1
    model = re.sub(r"^[A-Za-z]+[-_ .]?", "", path.name.partition(".")[0]) or "model"
    return [
        replace(t, columns=t.columns | {"arm": Column(literal(t.part if by_sheet else model), derived=True)})
        if t in nameless
        else t
        for t in tables
    ]


def _settle_models(engine: DuckEngine, folder: Path, tables: list[str]) -> tuple[list[str], dict[str, str]]:
    """Make the views offline_NAME, in which each model has its commonest spelling, as a variant has in the logs.

    Return the models, and the spellings that were changed.
    """
    naming = {t: role for t in tables for role in ("variant", "preferred") if role in TABLES[t][1].vocabulary}
    rows: Counter[str] = Counter()
    current: set[str] = set()
    for table, role in naming.items():
        is_model = f"lower(preferred) NOT IN ({literals(TIES)})" if role == "preferred" else "true"
        counted = f"SELECT {role}, count(*) FROM loaded_{table} WHERE {is_model} GROUP BY 1 LIMIT {MAX_SPELLINGS}"
        found: dict[str, int] = dict(engine.rows(counted))
        rows.update(found)
        current |= found.keys() if table in SEPARATE else set()
    usual = {} if None in rows.keys() | current else usual_spellings(rows)
    models = sorted({usual[name] for name in current}) if usual else []
    if not 0 < len(models) <= MAX_MODELS or len(rows) >= MAX_SPELLINGS:
        raise InputError(f"{folder}: each row must name one of at most {MAX_MODELS} models. Check the variant column.")
    respelled = {name: spelling for name, spelling in sorted(usual.items()) if name != spelling}
    changes = {name: literal(spelling) for name, spelling in respelled.items()}
    for table in tables:
        column = naming.get(table)
        replaced = f" REPLACE ({case(column, changes, column)} AS {column})" if column else ""
        engine.view(f"offline_{table}", f"SELECT *{replaced} FROM loaded_{table}")
    return models, respelled


def offline_folder(folder: Path) -> Path | None:
    return next((path for path in sorted(folder.iterdir()) if path.name.lower() == "offline" and path.is_dir()), None)
