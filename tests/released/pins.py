"""The runs whose numbers are pinned. `python -m tests.released.pins` pins them anew; `git diff` shows what moved."""

import math
import os
import re
import tempfile
from functools import cache
from pathlib import Path

from tests.released.lines import lines_of
from tests.support import ROOT, cli_json, leaves, shared

HERE = Path(__file__).parent
ROWS_ARE_USERS = "[input]\neach_row_is_a_user = true\n"
# For each run: its words, and its abkit.toml.
RUNS = {
    "sample": ("analyze sample_logs", ""),
    "sample_configured": ("analyze sample_logs", (HERE / "format_1/full.toml").read_text()),
    "two_experiments": ("analyze two_experiments", ""),
    "sample_slice": ("slice sample_logs --by platform --where position<3 --from 2026-01-12 --metric ctr", ""),
    "sample_offline": ("offline sample_logs --k 5 --k 10", ""),
    "sample_plan": ("plan sample_logs --lift 0.05", ""),
    "sample_calibration": ("calibrate sample_logs --splits 100", ""),
    "sample_agreement": ("agreement sample_history", ""),
    "homepage": ("analyze homepage", ""),
    "cookie_cats": ("analyze cookie_cats --control gate_30 --set doubts.missing_users=drop", ""),
    "open_bandit": ("analyze open_bandit --control random", ROWS_ARE_USERS + "variant_from_file_name = true"),
    "open_bandit_policy": ("counterfactual open_bandit/bts.csv.gz --policy uniform", ""),
    "hillstrom": (
        "analyze hillstrom",
        ROWS_ARE_USERS + "[columns]\nvariant = 'segment'\n[experiment]\ncontrol = 'No E-Mail'",
    ),
    "schools": ("analyze schools", "[columns]\nuser_id = 'student_id'\nvariant = 'treated'\nunit = 'school_id'"),
    "trec": ("offline trec --k 10 --k 100", ""),
}


@cache
def run(name):
    """Run in the current folder, through a link, so that the result holds no path of this machine."""
    command, config = RUNS[name]
    words = command.split()
    folder = words[1].partition("/")[0]
    own = [place for place in (ROOT / folder, HERE / "format_1" / folder) if place.exists()]
    if not Path(folder).exists():
        Path(folder).symlink_to(own[0] if own else shared(folder))
    Path("pinned.toml").write_text(config)
    return cli_json(*words, *(["--config", "pinned.toml"] if config else []))


def pin_path(name):
    return HERE / f"pinned/{name}.txt"


def pin_text(name, result):
    """A line that differs from the pinned one only by rounding stays as it is pinned."""
    path = pin_path(name)
    pinned = {line.partition(": ")[0]: line for line in path.read_text().splitlines()} if path.exists() else {}
    lines = []
    for line in lines_of(RUNS[name][0].split()[0], result):
        before = pinned.get(line.partition(": ")[0], "")
        lines.append(before if _reads_the_same(before, line) else line)
    return "\n".join(lines) + "\n"


def _reads_the_same(before, after):
    """Counts and words are equal, and fractions within a unit of their last digit."""
    fraction = r"(-?\d+\.\d+(?:e[-+]\d+)?|-?\de[-+]\d+)"
    old, new = re.split(fraction, before), re.split(fraction, after)
    pairs = zip(old[1::2], new[1::2], strict=True)
    return old[::2] == new[::2] and all(
        math.isclose(float(a), float(b), rel_tol=1.1e-6, abs_tol=1e-11) for a, b in pairs
    )


def differences(before, after):
    old, new = leaves(before), leaves(after)

    def same(a, b):
        return math.isclose(a, b, rel_tol=1e-8, abs_tol=1e-11) if float is type(a) is type(b) else a == b

    pairs = {path: (old.get(path, "(absent)"), new.get(path, "(absent)")) for path in old | new}
    return {path: pair for path, pair in pairs.items() if not same(*pair)}


def keys_of(value, path):
    """The path of every key, such as analyze/experiments/metrics/lift."""
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, path)}
    if isinstance(value, dict):
        inner = {f"{path}/{name}": item for name, item in value.items()}
        return {*inner, *(key for place, item in inner.items() for key in keys_of(item, place))}
    return set()


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in RUNS:
            pin_path(name).write_text(pin_text(name, run(name)))


if __name__ == "__main__":
    main()
