"""Write simulated data to a folder."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pandas as pd

from abkit.config.settings import FILE_NAME
from abkit.engine.duck import quiet
from abkit.errors import InputError
from abkit.progress import progress
from abkit.quoting import literal
from abkit.simulate import video
from abkit.simulate.designs import settings_text, simulate_design
from abkit.simulate.events import TOP_SHARE, Scenario, simulate_events
from abkit.simulate.history import simulate_history
from abkit.simulate.offline import simulate_offline
from abkit.simulate.rankers import MODELS, Feed, simulate_feed

USERS_PER_FILE, VIEWERS_PER_FILE = 200_000, 30_000
OFFLINE_USERS = 1000


@contextmanager
def _new_folder(folder: Path) -> Iterator[Path]:
    """Fill a draft, and move its files into place only when it is whole."""
    try:
        if folder.exists() and any(folder.iterdir()):
            raise InputError(
                f"{folder}: is not empty. Name a new folder, so that simulated rows never mix with others."
            )
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".abkit-", dir=folder) as draft:
            yield Path(draft)
            for entry in Path(draft).iterdir():
                shutil.move(entry, folder)
    except (OSError, duckdb.IOException) as error:
        raise InputError(f"{folder}: cannot write ({error}). Choose a place where you may write.") from None


def write_table(frame: pd.DataFrame, path: Path) -> None:
    path.parent.mkdir(exist_ok=True)
    with quiet(duckdb.connect()) as connection:
        connection.register("simulated", frame)
        retyped = " REPLACE (CAST(timestamp AS TIMESTAMP) AS timestamp)" if "timestamp" in frame else ""
        connection.execute(f"COPY (SELECT *{retyped} FROM simulated) TO {literal(str(path))}")


def _log_name(number: int, files: int, extension: str) -> str:
    return f"events_{number:03}.{extension}" if files > 1 else f"events.{extension}"


def write_logs(folder: Path, scenario: Scenario, extension: str, offline: bool = True) -> None:
    starts = range(0, scenario.users, USERS_PER_FILE)
    top = f" All of it comes from the first position, whose true lift is {scenario.lift / TOP_SHARE:+.1%}."
    cause = top if scenario.top_only else ""
    with _new_folder(folder) as draft, progress(len(starts)) as step:
        for number, first in enumerate(starts):
            step("Simulating")
            events = simulate_events(scenario, first, min(USERS_PER_FILE, scenario.users - first))
            write_table(events, draft / _log_name(number, len(starts), extension))
        if offline:
            for name, frame in simulate_offline(scenario, min(scenario.users, OFFLINE_USERS)).items():
                write_table(frame, draft / f"{name}.csv")
        (draft / "README.md").write_text(
            "# Simulated logs\n\n`abkit simulate` made these files,"
            f" with the settings {json.dumps(vars(scenario))}.\n\n"
            f"The true lift of CTR, Long CTR, take rate and attributed revenue is {scenario.lift:+.1%}."
            f"{cause} The true lift of retention is zero.\n"
        )


def write_design(folder: Path, design: str, scenario: Scenario, extension: str) -> None:
    starts = range(0, scenario.users, USERS_PER_FILE)
    with _new_folder(folder) as draft, progress(len(starts)) as step:
        for number, first in enumerate(starts):
            step("Simulating")
            events, script = simulate_design(design, scenario, first, min(USERS_PER_FILE, scenario.users - first))
            write_table(events, draft / _log_name(number, len(starts), extension))
        if script.settings:
            (draft / FILE_NAME).write_text(settings_text(script))
        (draft / "README.md").write_text(
            f"# Simulated logs\n\n`abkit simulate --design {design}` made these files, with the settings"
            f" {json.dumps(vars(scenario))}.\n\nThe true lift of CTR is {script.truth}.\n"
        )


def write_video(folder: Path, feed: str, scenario: Scenario, extension: str) -> None:
    starts, shorter = range(0, scenario.users, VIEWERS_PER_FILE), feed == "shorter"
    with _new_folder(folder) as draft, progress(len(starts)) as step:
        for number, first in enumerate(starts):
            step("Simulating")
            events = video.simulate_video(scenario, shorter, first, min(VIEWERS_PER_FILE, scenario.users - first))
            write_table(events, draft / _log_name(number, len(starts), extension))
        write_table(video.catalogue(scenario.seed).table, draft / "items.csv")
        (draft / "README.md").write_text(
            f"# Simulated logs\n\n`abkit simulate --video {feed}` made these files, with the settings"
            f" {json.dumps(vars(scenario))}.\n\n{video.truth(scenario, shorter)}\n"
        )


def write_rankers(folder: Path, scenario: Scenario, extension: str) -> None:
    starts, lifts, candidates = range(0, scenario.users, USERS_PER_FILE), [], []
    with _new_folder(folder) as draft, progress(len(starts)) as step:
        for number, first in enumerate(starts):
            step("Simulating")
            feed = Feed(min(USERS_PER_FILE, scenario.users - first), scenario.days, seed=scenario.seed)
            served = simulate_feed(feed, first)
            write_table(served.log, draft / _log_name(number, len(starts), extension))
            candidates.append(served.candidate)
            lifts.append(served.lift * feed.users / scenario.users)
        write_table(pd.concat(candidates), draft / "offline" / f"candidate_{MODELS['treatment']}.{extension}")
        (draft / "README.md").write_text(
            f"# Simulated logs\n\n`abkit simulate --rankers` made these files, with {scenario.users} users and the seed"
            f" {scenario.seed}.\n\nThe true lift of CTR is {sum(lifts):+.1%}. The true attention by position is"
            f" {', '.join(f'{share:.2f}' for share in feed.attention)}.\n"
        )


def write_simulated(
    folder: Path, scenario: Scenario, extension: str, design: str | None, feed: str | None, rankers: bool = False
) -> None:
    if rankers and (design or feed or (scenario.lift, scenario.variants) != (Scenario.lift, Scenario.variants)):
        raise InputError("The simulated rankers are two, with a lift of their own. Leave out the other choices.")
    if scenario.top_only and (design or feed or rankers or not -TOP_SHARE <= scenario.lift <= TOP_SHARE):
        raise InputError(f"--top-only takes a plain experiment with a lift within ±{TOP_SHARE:.2f}. Leave one out.")
    if design and feed:
        raise InputError("A simulated video feed has one fixed split. Leave out either the design or the video.")
    if rankers:
        write_rankers(folder, scenario, extension)
    elif design:
        write_design(folder, design, scenario, extension)
    elif feed:
        write_video(folder, feed, scenario, extension)
    else:
        write_logs(folder, scenario, extension)


def write_history(folder: Path, experiments: int, correlation: float, seed: int) -> None:
    with _new_folder(folder) as draft:
        write_table(simulate_history(experiments, correlation, seed), draft / "history.csv")
        (draft / "README.md").write_text(
            f"# Simulated history\n\n`abkit simulate --history {experiments} --correlation {correlation} --seed {seed}`"
            f" made this file.\n\nThe true correlation of the lift in CTR with that in ndcg@10 is {correlation:g}; with"
            f" recall@10, {0.6 * correlation:.3g}; with coverage@10, zero.\n"
        )
