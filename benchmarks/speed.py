"""Time whole processes, and check that they give the same numbers: python -m benchmarks.speed --help"""

import argparse
import itertools
import json
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks import inputs

HERE = Path(__file__).parent
ABKIT = [sys.executable, "-m", "abkit"]
PEERS = ("polars", "pandas")


class Run(NamedTuple):
    """`output` is None if the system killed the process, as it does for lack of memory."""

    seconds: float
    cpu_seconds: float
    gigabytes: float
    output: bytes | None


def run(command):
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert os.WIFSIGNALED(status) or not status, f"failed: {command}"
    seconds = time.perf_counter() - start
    return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9, None if status else output)


def spread(seconds):
    return f"{statistics.median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f})"


def compare(commands, repeats, before=lambda label: None):
    """Run the commands in turn, so that a busy spell slows all alike. Print medians, and return the outputs."""
    runs = {label: [] for label in commands}
    for _ in range(repeats):
        for label, command in commands.items():
            before(label)
            runs[label].append(run(command))
    for label, repeated in runs.items():
        seconds, cpu_seconds, memory, outputs = zip(*repeated, strict=True)
        times = "killed | " if None in outputs else f"{spread(seconds)} | {spread(cpu_seconds)}"
        print(f"| {label} | {times} | {max(memory):.2f} GB |", flush=True)
    return [repeated[-1].output for repeated in runs.values()]


def analyze(scratch, *words):
    return [*ABKIT, "analyze", *words, "--out", scratch / "report.html", "--json", "-"]


def check_numbers(result, floor, peers):
    [experiment] = result["experiments"]
    ours = {metric["name"]: metric for metric in experiment["metrics"]}
    assert (floor["rows"], floor["users"]) == (result["rows"]["read"], sum(v["users"] for v in experiment["variants"]))
    for peer in peers:
        for name, (control, value, p_value) in peer.items():
            assert math.isclose(control, ours[name]["control_value"], rel_tol=1e-9), name
            assert math.isclose(value, ours[name]["value"], rel_tol=1e-9), name
            assert math.isclose(p_value, ours[name]["p_value"], abs_tol=1e-6), name


def online(millions, extension, scratch, repeats):
    logs, label = inputs.events(millions, extension), f"{millions}M {extension}"
    limits = {1: [None], 10: [None, "2GB", "600MB"]}.get(millions, ["2GB"])
    commands = {f"{label}: floor": [sys.executable, HERE / "peers/floor.py", logs]}
    # The peers hold the whole log in memory.
    peers = PEERS if millions < 100 else ()
    commands |= {f"{label}: {peer}": [sys.executable, HERE / f"peers/with_{peer}.py", logs] for peer in peers}
    for limit in limits:
        option = ["--memory-limit", limit] if limit else []
        commands[" ".join([f"{label}: abkit", *option])] = analyze(scratch, logs, *option)
    floor, *outputs = (output and json.loads(output) for output in compare(commands, repeats if millions < 100 else 1))
    for result in outputs[len(peers) :]:
        check_numbers(result, floor, filter(None, outputs[: len(peers)]))


def start(scratch, repeats):
    compare({"--help": [*ABKIT, "--help"], "sample_logs": analyze(scratch, HERE.parent / "sample_logs")}, repeats)


def rerun(scratch, repeats):
    days = sorted(inputs.thirty_days().iterdir())
    earlier, database = scratch / "earlier.duckdb", scratch / "kept.duckdb"
    run(analyze(scratch, *days[:-1], "--db", earlier))
    first, one_day, nothing = f"--db, {len(days)} days", "--db, rerun with one new day", "--db, rerun with nothing new"

    def reset(label):
        if label != nothing:
            database.unlink(missing_ok=True)
        if label == one_day:
            shutil.copy(earlier, database)

    command = analyze(scratch, *days, "--db", database)
    fresh, *again = compare(dict.fromkeys((first, one_day, nothing), command), repeats, reset)
    assert again == [fresh, fresh]


def heavy(scratch, repeats):
    commands = {
        f"one user, {count:,} events, {ids}": analyze(scratch, inputs.one_heavy_user(count, ids == "one impression_id"))
        for ids in ("no impression_id", "one impression_id")
        for count in (100_000, 1_000_000)
    }
    compare(commands, repeats)


def video(scratch, repeats):
    logs = {
        "10M events": inputs.events(10, "parquet"),
        "the same, with no watches": inputs.no_watches(),
        "10M events, mostly heartbeats": inputs.video(),
    }
    compare({label: analyze(scratch, folder) for label, folder in logs.items()}, repeats)


QUESTIONS = {
    "users": ({"where": "platform = 'ios'"}, {"by": "platform"}, {"by": ["platform", "is_new"]}),
    "dates": ({"from_": "2026-01-12"}, {"after_days": 7}),
    "impressions": ({"where": "position <= 2"}, {"by": "position"}, {"by": "surface"}, {"by": "category"}),
}


def questions(scratch, repeats):
    """Once the logs are open: each question's share of a whole run, for the metrics that decide and for all."""
    import abkit

    folder = inputs.with_surfaces()
    whole = [run(analyze(scratch, folder)) for _ in range(repeats)]
    wall, cpu = (statistics.median(times) for times in list(zip(*whole, strict=True))[:2])
    print(f"| 10M events with surfaces and categories | {wall:.2f} s | {cpu:.2f} s | {whole[0].gigabytes:.2f} GB |")
    with abkit.open_logs(folder) as logs:
        deciding = [entry.name for entry in logs.slice().definitions if entry.role != "secondary"]
        for kind, asked in QUESTIONS.items():
            for question, metrics in itertools.product(asked, (deciding, [])):
                times = []
                for _ in range(repeats):
                    start = time.perf_counter(), time.process_time()
                    logs.slice(**question, metric=metrics)
                    times.append((time.perf_counter() - start[0], time.process_time() - start[1]))
                walls, cpus = zip(*times, strict=True)
                shares = (
                    f"{spread(own)}: 1/{total / statistics.median(own):.0f}"
                    for own, total in ((walls, wall), (cpus, cpu))
                )
                print(
                    f"| {kind}: {question}, {'deciding' if metrics else 'all'} metrics | {' | '.join(shares)} | |",
                    flush=True,
                )


def shapes(scratch, repeats):
    """Pairs of runs whose times should stay close."""
    for shape, sizes in {"columns": (0, 200), "csv": (10, 2000), "jsonl": (10, 2000), "experiments": (2, 40)}.items():
        outputs = compare({f"{shape}: {size}": analyze(scratch, inputs.shaped(shape, size)) for size in sizes}, repeats)
        few, many = (json.loads(output) for output in outputs)
        assert few["rows"] == many["rows"]
        assert shape == "experiments" or few["experiments"][0]["metrics"] == many["experiments"][0]["metrics"]


def weekly(scratch, repeats):
    logs = inputs.shaped("weeks", 30)
    command = [*ABKIT, "weekly", logs, "--out", scratch / "history"]
    compare({"weekly, 30 new weeks": command}, 1)
    compare({"analyze, the same log": analyze(scratch, logs), "weekly, nothing new": command}, repeats)


def offline(peer_python):
    folder = inputs.offline_lists()
    commands = {"offline: abkit": [*ABKIT, "offline", folder, "--k", 10, "--k", 20, "--json", "-"]}
    for peer in ("rectools", "pytrec_eval"):
        commands[f"offline: {peer}"] = [peer_python, HERE / "peers/offline.py", peer, folder]
    result, *peers = map(json.loads, compare(commands, 1))
    ours = {metric["name"]: metric["value"] for metric in result["metrics"]}
    assert all(math.isclose(value, ours[name], rel_tol=1e-9) for peer in peers for name, value in peer.items())


def main():
    others = {"start": start, "rerun": rerun, "heavy": heavy, "video": video, "shapes": shapes, "weekly": weekly}
    others["questions"] = questions
    parser = argparse.ArgumentParser()
    parser.add_argument("--millions", type=int, nargs="*", default=[1, 10, 100])
    parser.add_argument("--formats", nargs="*", default=["parquet", "csv"])
    parser.add_argument("--also", nargs="*", default=list(others), choices=list(others))
    parser.add_argument("--repeats", type=int, default=3, help="runs of each command; 100 million events run once")
    parser.add_argument("--offline", metavar="PYTHON", help="also time offline metrics; a Python that has RecTools")
    arguments = parser.parse_args()
    print("| run | wall time | CPU time | peak memory |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for millions in arguments.millions:
            for extension in arguments.formats:
                online(millions, extension, Path(scratch), arguments.repeats)
        for name in arguments.also:
            others[name](Path(scratch), arguments.repeats)
    if arguments.offline:
        offline(arguments.offline)


if __name__ == "__main__":
    main()
