"""What a sentence calls a metric, where only its name is at hand."""

import re
import tomllib
from functools import cache

from abkit.packaged import read_file


@cache
def _built_in() -> dict[str, str]:
    return {entry["name"]: entry["label"] for entry in tomllib.loads(read_file("metrics.toml"))["metric"]}


def label_of(name: str) -> str:
    """`retention_d7` is Day 7 retention. A name that the user chose stays as it is."""
    labels = _built_in()
    if retention := re.fullmatch(r"retention_d(\d+)", name):
        return labels["retention_d{n}"].format(n=retention[1])
    if long_ctr := re.fullmatch(r"long_ctr(?:_(\d+))?", name):
        return labels["long_ctr{suffix}"].format(at=f" at {long_ctr[1]}%" if long_ctr[1] else "")
    return labels.get(name, name)
