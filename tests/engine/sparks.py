"""What the tests on Spark share."""

import importlib.util
import shutil

import pytest

from tests.support import leaves

needs_spark = pytest.mark.skipif(
    not (importlib.util.find_spec("pyspark") and shutil.which("java")), reason="needs the spark extra and Java 17"
)


def assert_same(found, expected):
    for part in ("rows", "experiments"):
        assert leaves(found[part]) == {
            name: pytest.approx(leaf, rel=1e-9, abs=1e-9) if isinstance(leaf, float) else leaf
            for name, leaf in leaves(expected[part]).items()
        }
