"""The runs whose whole results are pinned. `python -m tests.released.pins` prints what changed, and pins it anew."""

import gzip
import json
import math
import os
import re
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.support import ROOT, cli_json, leaves, shared

HERE = Path(__file__).parent
ROWS_ARE_USERS = "[input]\neach_row_is_a_user = true\n"
# For each run: its words, and its abkit.toml.
RUNS = {
    "sample": ("analyze sample_logs", ""),
    "sample_configured": ("analyze sample_logs", (HERE / "format_1/full.toml").read_text()),
    "two_experiments": ("analyze two_experiments", ""),
    "sample_offline": ("offline sample_logs --k 5 --k 10", ""),
    "sample_plan": ("plan sample_logs --lift 0.05", ""),
    "sample_calibration": ("calibrate sample_logs --splits 100", ""),
    "sample_agreement": ("agreement sample_history", ""),
    "homepage": ("analyze homepage", ""),
    "cookie_cats": ("analyze cookie_cats", ""),
    "open_bandit": ("analyze open_bandit --control random", ROWS_ARE_USERS + "variant_from_file_name = true"),
    "open_bandit_policy": ("counterfactual open_bandit/bts.csv.gz --policy uniform", ""),
    "hillstrom": ("analyze hillstrom", ROWS_ARE_USERS + "[columns]\nvariant = 'segment'"),
    "schools": ("analyze schools", "[columns]\nuser_id = 'student_id'\nvariant = 'treated'\nunit = 'school_id'"),
    "trec": ("offline trec --k 10 --k 100", ""),
}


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


def pinned(name):
    return json.loads(gzip.decompress((HERE / f"pinned/{name}.json.gz").read_bytes()))


def differences(before, after):
    old, new = leaves(before), leaves(after)

    def same(a, b):
        return math.isclose(a, b, rel_tol=1e-8, abs_tol=1e-11) if float is type(a) is type(b) else a == b

    pairs = {path: (old.get(path, "(absent)"), new.get(path, "(absent)")) for path in old | new}
    return {path: pair for path, pair in pairs.items() if not same(*pair)}


def key_of(path):
    return re.sub(r"/\d+", "", path)


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in RUNS:
            result, path = run(name), HERE / f"pinned/{name}.json.gz"
            changed = defaultdict(list)
            for leaf, pair in differences(pinned(name) if path.exists() else result, result).items():
                changed[key_of(leaf)].append(pair)
            for key, pairs in changed.items():
                print(f"{name} {key} ({len(pairs)}): {pairs[0][0]!r} -> {pairs[0][1]!r}")
            if changed or not path.exists():
                path.write_bytes(gzip.compress(json.dumps(result, indent=1).encode(), mtime=0))


if __name__ == "__main__":
    main()
