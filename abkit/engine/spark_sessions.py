"""Find or start a Spark session, and the tables of its catalogue."""

import os
import shutil
import sys
from collections.abc import Sequence
from typing import Any

from abkit.errors import InputError


def spark_session(master: str | None, memory_limit: str | None) -> Any:
    try:
        from pyspark.sql import SparkSession
    except ImportError:
        raise InputError(
            "--engine spark needs PySpark and Java 17. In abkit's folder, run: pip install '.[spark]'"
        ) from None
    if master and master.startswith("sc://"):
        return SparkSession.builder.remote(master).getOrCreate()
    if active := SparkSession.getActiveSession():
        if master and master != (running := active.conf.get("spark.master")):
            raise InputError(f"Spark already runs here, on {running}. Stop that session, or give no master.")
        return active
    home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=os.path.join(home, "bin") if home else None):
        raise InputError("--engine spark needs Java 17. Install it (openjdk-17-jre-headless), or correct JAVA_HOME.")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    builder = SparkSession.builder.appName("abkit").master(master or "local[*]")
    options = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false", "spark.log.level": "ERROR"}
    if not master or master.startswith("local"):
        options |= dict.fromkeys(("spark.driver.host", "spark.driver.bindAddress"), "127.0.0.1")
        options["spark.sql.shuffle.partitions"] = str(2 * (os.cpu_count() or 1))
        options["spark.driver.memory"] = (memory_limit or "4g").lower().replace("i", "").replace(" ", "")
    try:
        return builder.config(map=options).getOrCreate()
    except Exception as error:
        cause = " ".join(str(error).splitlines()[:2])
        raise InputError(f"Spark did not start ({cause}). Check --master, and that Java is 17 or later.") from None


def catalogue_tables(session: Any, names: Sequence[str]) -> list[tuple[str, Any]]:
    """Each under the last part of its name, which works as a file's name does."""
    from pyspark.errors import AnalysisException

    tables = []
    for name in names:
        try:
            table = session.table(name)
            tables += [(name.rpartition(".")[2].strip("`"), table)] if table.columns else []
        except AnalysisException:
            raise InputError(f"{name}: Spark's catalogue has no such table. Correct input.tables.") from None
    return tables
