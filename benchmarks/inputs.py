"""The simulated inputs of the benchmarks. Each is made once, under benchmarks/data."""

import multiprocessing
import shutil
from pathlib import Path

DATA = Path(__file__).parent / "data"
USERS_PER_MILLION = 17_500


def _made(name, write, *arguments):
    """Write in another process, since a child's peak memory starts from its parent's."""
    folder, draft = DATA / name, DATA / f"{name}.draft"
    if not folder.exists():
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(write, (draft, *arguments))
        draft.rename(folder)
    return folder


def _simulate(folder, users, days, extension):
    from abkit.simulate.events import Scenario
    from abkit.simulate.files import write_logs

    write_logs(folder, Scenario(users=users, days=days, items=20_000), extension, offline=False)


def _copy(folder, queries):
    import duckdb

    for name, query in queries.items():
        duckdb.sql(query).to_parquet(str(folder / f"{name}.parquet"))


def _split_by_day(folder, source):
    import duckdb

    rows = f"SELECT *, timestamp::DATE AS date FROM '{source}/events.parquet'"
    duckdb.execute(f"COPY ({rows}) TO '{folder}' (FORMAT csv, PARTITION_BY date)")


def events(millions, extension):
    return _made(f"{millions}m_{extension}", _simulate, millions * USERS_PER_MILLION, 21, extension)


def _simulate_video(folder, users):
    from abkit.simulate import video
    from abkit.simulate.events import Scenario
    from abkit.simulate.files import write_video

    video.BEAT = 2
    write_video(folder, "better", Scenario(users=users), "parquet")


def video():
    """About 10 million events of a video feed with creators, and a heartbeat every 2 seconds."""
    return _made("video", _simulate_video, 22_500)


def _without_watches(folder, source):
    rows = f"SELECT * EXCLUDE (watch_pct) FROM '{source}/*.parquet' WHERE event <> 'watch'"
    _copy(folder, {"events": rows})


def no_watches():
    return _made("no_watches", _without_watches, events(10, "parquet"))


def _with_surfaces(folder, source):
    surface = (
        "CASE WHEN event = 'impression' THEN ['home', 'search', 'related'][1 + (hash(user_id, timestamp) % 3)::INT] END"
    )
    items = "SELECT 'i' || n AS item_id, 'category ' || n % 8 AS category FROM range(40000) AS numbers(n)"
    _copy(folder, {"events": f"SELECT *, {surface} AS surface FROM '{source}/*.parquet'", "items": items})


def with_surfaces():
    """The 10 million events, with a surface for each visit and a catalogue."""
    return _made("surfaces", _with_surfaces, events(10, "parquet"))


def thirty_days():
    """About 10 million events, with a CSV file for each day."""
    return _made("daily_csv", _split_by_day, _made("30_days", _simulate, 165_000, 23, "parquet"))


def one_heavy_user(count, one_id):
    """User 0 sees and clicks one item again and again. With `one_id`, all those rows share an impression_id."""
    query = f"""SELECT 1767600000 + n AS timestamp, CASE WHEN n < 4 THEN n ELSE 0 END AS user_id, 'x' AS item_id,
        user_id % 2 AS variant, CASE WHEN n < 4 OR n % 2 = 0 THEN 'impression' ELSE 'click' END AS event,
        CASE WHEN {one_id} THEN 'r' END AS impression_id
        FROM range({count}) AS r(n)"""
    return _made(f"heavy_{count}_{'named' if one_id else 'unnamed'}", _copy, {"events": query})


def offline_lists():
    """A million users with 20 recommendations each."""
    pair = "u AS user_id, ((u * 7 + r * 131 + hash(u) % 500) % 50021)::BIGINT AS item_id"
    queries = {
        "recommendations": f"SELECT {pair}, r AS rank FROM range(1000000) AS a(u), range(1, 21) AS b(r) ORDER BY u",
        "truth": f"""SELECT {pair} FROM range(1000000) AS a(u), range(1, 101) AS b(r)
            WHERE r = 100 OR hash(u, r) % 25 = 0 ORDER BY u""",
    }
    return _made("offline", _copy, queries)


def _small(folder, shape, size):
    import numpy as np

    from abkit.simulate.events import Scenario, simulate_events

    if shape == "weeks":
        return simulate_events(Scenario(users=3000, days=7 * size, pre_days=0)).to_parquet(folder / "events.parquet")
    if shape == "experiments":
        log = simulate_events(Scenario(users=USERS_PER_MILLION))
        names = "test_" + (log.user_id.cat.codes % size).astype(str)
        return log.assign(experiment=names.where(log.variant.notna())).to_parquet(
            folder / "events.parquet", index=False
        )
    log, rng = simulate_events(Scenario(users=430)).head(24_000), np.random.default_rng(0)
    if shape == "columns":
        kinds = (
            lambda n: rng.integers(1000, size=n),
            lambda n: rng.random(n).round(4),
            lambda n: rng.choice(["red", "green"], n),
        )
        unused = {f"unused_{n}": kinds[n % 3](len(log)) for n in range(size)}
        return log.join(type(log)(unused, log.index)).to_csv(folder / "events.csv", index=False)
    for number, rows in enumerate(np.array_split(np.arange(len(log)), size)):
        part, path = log.iloc[rows], folder / f"part-{number:05}.{shape}"
        part.to_csv(path, index=False) if shape == "csv" else part.to_json(
            path, orient="records", lines=True, date_format="iso"
        )


def shaped(shape, size):
    """A log with `size` weeks, experiments, unused columns, or csv or jsonl files."""
    return _made(f"{shape}_{size}", _small, shape, size)
