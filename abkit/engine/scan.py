"""Rows outside the engine, as it is told to read them."""

import glob
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from abkit.quoting import literals


@dataclass(frozen=True)
class Scan:
    """Files are read as `source([paths], options)`. With none, `source` is a relation, or stands for a Spark `frame`.

    A `numbered` relation has the column abkit_file, which is the place of each row's file among those that it holds.
    """

    source: str
    paths: tuple[Path, ...] = ()
    options: str = ""
    frame: Any = None
    numbered: bool = False

    @property
    def patterns(self) -> str:
        return f"[{literals(glob.escape(str(path.resolve())) for path in self.paths)}]"

    @property
    def relation(self) -> str:
        return f"{self.source}({self.patterns}, hive_partitioning = false{self.options})" if self.paths else self.source

    def query(self, select: str) -> str:
        """`select`, which reads these rows as `scanned`."""
        number = "" if self.numbered else f", {'file_index' if len(self.paths) > 1 else '0'} AS abkit_file"
        return f"WITH scanned AS (SELECT *{number} FROM {self.relation}) SELECT * FROM ({select})"
