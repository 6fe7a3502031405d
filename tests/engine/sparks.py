"""What the tests on Spark share."""

import importlib.util
import os
import shutil
import sys

import pytest

from tests.support import leaves

needs_spark = pytest.mark.skipif(
    not (importlib.util.find_spec("pyspark") and shutil.which("java")), reason="needs the spark extra and Java 17"
)

# On a few thousand rows, Spark spends its time on plans and on compiling them. These settings spare most of that.
JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m"
SMALL = {
    "spark.sql.shuffle.partitions": 2,
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.autoBroadcastJoinThreshold": -1,
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.maxPlanStringLength": 200,
    "spark.sql.ui.explainMode": "simple",
    "spark.driver.extraJavaOptions": JAVA,
    "spark.executor.extraJavaOptions": JAVA,
}


@pytest.fixture
def session():
    """In local mode. abkit uses the session that is active."""
    from pyspark.sql import SparkSession

    os.environ["PYSPARK_PYTHON"] = sys.executable
    own = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.driver.memory": "3g"}
    quiet = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false", "spark.log.level": "ERROR"}
    return SparkSession.builder.master("local[2]").config(map=SMALL | own | quiet).getOrCreate()


def assert_same(found, expected):
    def is_same(leaf, other):
        return leaf == (pytest.approx(other, rel=1e-9, abs=1e-9) if isinstance(other, float) else other)

    ours, theirs = (leaves([result["rows"], result["experiments"]]) for result in (found, expected))
    pairs = {name: (ours.get(name, "absent"), theirs.get(name, "absent")) for name in ours | theirs}
    differing = [(name, pair) for name, pair in pairs.items() if not is_same(*pair)]
    assert not differing, differing[:10]
