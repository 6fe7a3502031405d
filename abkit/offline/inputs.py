"""Find and load the files of an offline folder."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from abkit.config.settings import Config
from abkit.engine.duck import DuckEngine
from abkit.errors import InputError, listing
from abkit.offline import trec
from abkit.offline.requests import key_lists
from abkit.quoting import case, literal, literals
from abkit.read.formats import JSON, LOOSE_TEXT, extension, is_readable, open_file, reading
from abkit.read.table import Column, Reader, Table
from abkit.schema import offline_tables
from abkit.schema.matching import match_roles
from abkit.schema.offline_tables import TABLES, TIES
from abkit.schema.strict import Options, TableSpec, load_strict, usual_spellings

MAX_MODELS = 100
MAX_SPELLINGS = 10 * MAX_MODELS

# The tables that a file of each layout can be. It is the first, unless its name says otherwise.
TREC_TABLES = {trec.RUN: ("recommendations", "previous", "predictions"), trec.QRELS: ("truth", "train", "recent")}
TREC_EXTENSIONS = (".test", ".trec", ".run", ".qrels", "")
SEPARATE = ("recommendations", "predictions", "metrics", "preferences", "survey")


@dataclass(frozen=True)
class Inputs:
    """The loaded tables, each a view named offline_NAME, with the columns that its files have.

    Lists are those of users, unless they are `by_request`. With `has_runs`, some come from a TREC file.
    """

    columns: dict[str, set[str]]
    files: dict[str, list[Path]]
    models: list[str]
    warnings: list[str]
    by_request: bool
    has_runs: bool

    def label(self, table: str) -> str:
        return listing(self.files[table], 3)


@dataclass
class Files:
    """The files of each table, and the layout of those that are in a TREC format."""

    tables: dict[str, list[Path]] = field(default_factory=dict)
    layouts: dict[Path, trec.Layout] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    @property
    def can_be_evaluated(self) -> bool:
        return not self.tables.keys().isdisjoint(SEPARATE)


def find_files(folder: Path, encoding: str) -> Files:
    """A TREC file is known by its content, and any other by its name."""
    with reading([str(folder)]):
        paths = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith((".", "~$")))
    files, unnamed, unread = Files(), [], []
    for path in paths:
        table = offline_tables.table_of_file(path.name, extension(path))
        layout = trec.layout_of(path, encoding, offline_tables.knows)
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
    tables.pop("candidates", None)
    if not files.can_be_evaluated:
        missing = f"{folder}: no offline input. Add recommendations.csv and truth.csv, or metrics.csv."
        raise InputError(" ".join([missing, *files.warnings]))
    columns, warnings = {}, list(files.warnings)
    for name, paths in tables.items():
        reader = Reader(engine.connection, engine.scratch, options.encoding, offline_tables.knows)
        opened = {path: trec.open_trec(path, files.layouts[path], reader) for path in paths if path in files.layouts}
        runs = [table for path, table in opened.items() if files.layouts[path] is trec.RUN]
        if alike := trec.sharing_a_tag(runs, reader):
            renamed = {path: trec.with_tag(table, path.name) for path, table in opened.items() if table in alike}
            warnings.append(f"Runs that share a tag are named by their files: {listing(p.name for p in renamed)}.")
            opened |= renamed
        spec = TABLES[name]
        columns[name] = load_strict(
            engine, f"loaded_{name}", paths, spec, options, partial(open_with_models, spec, opened)
        )
    models, respelled = _settle_models(engine, folder, list(tables))
    warnings += [f"The model '{name}' is read as '{usual}'." for name, usual in respelled.items()]
    by_request = key_lists(engine, columns, {name: listing(paths, 3) for name, paths in tables.items()})
    has_runs = any(path in files.layouts for path in tables.get("recommendations", ()))
    return Inputs(columns, tables, models, warnings, by_request, has_runs)


def open_with_models(
    spec: TableSpec, opened: dict[Path, Table], path: Path, reader: Reader, name: str | None = None
) -> list[Table]:
    """Rows with no variant column are the model that their file's name ends in, as in recommendations_als.csv, or
    that names their sheet, if several sheets hold such rows. A `name` stands in for the file's."""
    if path in opened:
        return [opened[path]]
    tables = [
        replace(table, optional=table.optional and bool(table.part)) for table in open_file(path, str(path), reader)
    ]
    if "variant" not in spec.vocabulary:
        return tables
    roles = {table.label: match_roles(table, spec.vocabulary, {}) for table in tables}
    nameless = [table for table in tables if "variant" not in roles[table.label] and "" not in table.columns]
    by_sheet = sum(not spec.unmet({"variant", *roles[table.label]}) for table in nameless) > 1
    model = name or offline_tables.model_of_file(path.name)
    return [
        replace(
            table, columns=table.columns | {"arm": Column(literal(table.part if by_sheet else model), derived=True)}
        )
        if table in nameless
        else table
        for table in tables
    ]


def _settle_models(engine: DuckEngine, folder: Path, tables: list[str]) -> tuple[list[str], dict[str, str]]:
    """Make the views named_NAME, in which each model has its commonest spelling, as a variant has in the logs.

    Return the models, and the spellings that were changed.
    """
    naming = {table: role for table in tables for role in ("variant", "preferred") if role in TABLES[table].vocabulary}
    rows: Counter[str] = Counter()
    current: set[str] = set()
    for table, role in naming.items():
        is_model = f"lower(preferred) NOT IN ({literals(TIES)})" if role == "preferred" else "true"
        counted = f"SELECT {role}, count(*) FROM loaded_{table} WHERE {is_model} GROUP BY 1 LIMIT {MAX_SPELLINGS}"
        spellings: dict[str, int] = dict(engine.rows(counted))
        rows.update(spellings)
        if table in SEPARATE:
            current.update(spellings)
    usual = {} if None in rows.keys() | current else usual_spellings(rows)
    models = sorted({usual[name] for name in current}) if usual else []
    if not 0 < len(models) <= MAX_MODELS or len(rows) >= MAX_SPELLINGS:
        raise InputError(f"{folder}: each row must name one of at most {MAX_MODELS} models. Check the variant column.")
    respelled = {name: spelling for name, spelling in sorted(usual.items()) if name != spelling}
    changes = {name: literal(spelling) for name, spelling in respelled.items()}
    for table in tables:
        column = naming.get(table)
        replaced = f" REPLACE ({case(column, changes, column)} AS {column})" if column else ""
        engine.view(f"named_{table}", f"SELECT *{replaced} FROM loaded_{table}")
    return models, respelled


def offline_folder(folder: Path) -> Path | None:
    return next((path for path in sorted(folder.iterdir()) if path.name.lower() == "offline" and path.is_dir()), None)


def experiment_folder(offline: Path | None, experiment: str) -> Path | None:
    """Where an experiment's offline files are: in a folder of its name, or else in the `offline` folder itself."""
    inside = [*offline.iterdir()] if offline else []
    own = next((path for path in inside if path.is_dir() and path.name == experiment), None)
    return own or (offline if any(path.is_file() for path in inside) else None)
