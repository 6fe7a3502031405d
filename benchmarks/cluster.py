"""A standalone Spark cluster on 127.0.0.1, and one worker timed against two: python -m benchmarks.cluster [EVENTS]

Each worker is a process with one core. The log is simulated, in 20 Parquet files.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from abkit.simulate.events import Scenario, simulate_events


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(port, process):
    while process.poll() is None:
        with socket.socket() as probe:
            if not probe.connect_ex(("127.0.0.1", port)):
                return
        time.sleep(0.2)
    raise RuntimeError(f"{process.args} has stopped")


def kill(process):
    """With all that it started, as when a machine fails."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        for own in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                own.send_signal(signal.SIGKILL)
    process.wait()


@dataclass
class Cluster:
    """A process with this `environment` reaches the `master`, and writes Spark's events to `folder`/events."""

    folder: Path
    environment: dict
    processes: ExitStack
    master: str = ""
    workers: tuple = ()

    def start(self, script, *words):
        import pyspark

        command = [Path(pyspark.__file__).with_name("bin") / script, *map(str, words)]
        with (self.folder / "spark.log").open("a") as log:
            process = subprocess.Popen(command, env=self.environment, cwd=self.folder, stdout=log, stderr=log)
        self.processes.callback(kill, process)
        return process

    @contextmanager
    def connect_server(self):
        """Yields its sc:// address. It holds the workers' cores until it stops."""
        port, name = free_port(), "org.apache.spark.sql.connect.service.SparkConnectServer"
        binding = ["--conf", "spark.connect.grpc.binding.address=127.0.0.1"]
        binding += ["--conf", f"spark.connect.grpc.binding.port={port}"]
        server = self.start("spark-submit", "--master", self.master, *binding, "--class", name)
        try:
            wait_for(port, server)
            yield f"sc://127.0.0.1:{port}"
        finally:
            kill(server)

    def _latest_log(self):
        logs = sorted((self.folder / "events").glob("app-*"), key=os.path.getmtime)
        return logs[-1].read_bytes() if logs else b""

    def events(self):
        """Those of the latest application."""
        return [*map(json.loads, self._latest_log().split(b"\n")[:-1])]

    def jobs(self):
        """How many it has begun so far."""
        return self._latest_log().count(b'"SparkListenerJobStart"')


@contextmanager
def spark_cluster(workers=2, memory="1g", environment=(), settings=()):
    with tempfile.TemporaryDirectory() as name, ExitStack() as processes:
        folder = Path(name)
        (folder / "events").mkdir()
        defaults = {
            "spark.executor.memory": memory,
            "spark.sql.shuffle.partitions": 4,
            "spark.sql.warehouse.dir": folder / "warehouse",
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.master.rest.enabled": "false",
            "spark.eventLog.enabled": "true",
            "spark.eventLog.dir": folder / "events",
            "spark.eventLog.compress": "false",
            "spark.eventLog.rolling.enabled": "false",
            **dict(settings),
        }
        (folder / "spark-defaults.conf").write_text("".join(f"{key} {value}\n" for key, value in defaults.items()))
        own = {"SPARK_CONF_DIR": name, "SPARK_LOCAL_DIRS": name, "SPARK_LOCAL_IP": "127.0.0.1"}
        own |= {"PYSPARK_PYTHON": sys.executable, "PYSPARK_DRIVER_PYTHON": sys.executable, "no_proxy": "127.0.0.1"}
        cluster = Cluster(folder, os.environ | own | dict(environment), processes)
        port = free_port()
        cluster.master = f"spark://127.0.0.1:{port}"
        daemon = "org.apache.spark.deploy.{}"
        place = "--host", "127.0.0.1", "--webui-port", 0
        wait_for(port, cluster.start("spark-class", daemon.format("master.Master"), *place, "--port", port))
        worker = daemon.format("worker.Worker"), *place, "--cores", 1, "--memory", memory
        cluster.workers = [
            cluster.start("spark-class", *worker, "--work-dir", folder / f"worker{number}", cluster.master)
            for number in range(workers)
        ]
        yield cluster


def task_sums(events):
    """Over all tasks: seconds, bytes shuffled, and bytes sent to the driver."""
    tasks = [event["Task Metrics"] for event in events if "Task Metrics" in event]
    return (
        sum(task["Executor Run Time"] for task in tasks) / 1e3,
        sum(task["Shuffle Write Metrics"]["Shuffle Bytes Written"] for task in tasks),
        sum(task["Result Size"] for task in tasks),
    )


def main(events=10_000_000, files=20):
    with tempfile.TemporaryDirectory() as folder:
        logs = Path(folder, "logs")
        logs.mkdir()
        users = round(1000 * events / files / len(simulate_events(Scenario(users=1000))))
        written = 0
        for number in range(files):
            part = simulate_events(Scenario(users=users * files), number * users, users)
            part.to_parquet(logs / f"events_{number}.parquet", index=False)
            written += len(part)
        print(f"{written:,} events of {users * files:,} users")
        expected, seconds = analysed(logs)
        print(f"DuckDB: {seconds:.0f} s")
        print("| Workers | Seconds | Seconds in tasks | Shuffled | To the driver | Lifts differ by |", flush=True)
        for workers in (1, 2):
            with spark_cluster(workers, "6g") as cluster:
                lifts, seconds = analysed(logs, "--master", cluster.master, environment=cluster.environment)
                busy, shuffled, sent = task_sums(cluster.events())
            gap = max(abs(lift - other) for lift, other in zip(lifts, expected, strict=True))
            sizes = f"{shuffled / 1e6:,.0f} MB | {sent / 1e6:.0f} MB"
            print(f"| {workers} | {seconds:.0f} | {busy:.0f} | {sizes} | {gap:.0e} |", flush=True)


def analysed(logs, *words, environment=None):
    """Each metric's lift and the ends of its interval, and the seconds that a whole run took."""
    command = [sys.executable, "-m", "abkit", "analyze", logs, "--out", logs.parent / "report.html", "--json", "-"]
    started = time.monotonic()
    run = subprocess.run([*command, *words], env=environment, capture_output=True, text=True)
    seconds = time.monotonic() - started
    if run.returncode:
        sys.exit(run.stderr)
    rows = json.loads(run.stdout)["experiments"][0]["metrics"]
    return [lift or 0 for row in rows for lift in (row["lift"], *(row["lift_interval"] or ()))], seconds


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
