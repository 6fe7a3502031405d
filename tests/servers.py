"""Servers of the tests' own, on 127.0.0.1."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from benchmarks.cluster import free_port

PASSWORD = "s3cr:et-Passw0rd"


@contextmanager
def recording_server():
    """Yields its address, and the paths that it is asked for. It has none of them."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

        do_PUT = do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


@contextmanager
def postgres_server():
    """Yields its port. The user postgres has `PASSWORD`."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if not programs:
        pytest.skip("PostgreSQL is not installed")
    user, port = "postgres" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, user or os.geteuid())
        Path(folder, "password").write_text(PASSWORD)

        def run(program, *words):
            subprocess.run([programs / program, *words], user=user, cwd=folder, check=True, capture_output=True)

        run(
            "initdb",
            "--no-sync",
            "-D",
            "data",
            "-U",
            "postgres",
            "--pwfile",
            "password",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
        )
        run("pg_ctl", "-D", "data", "-l", "log", "-o", f"-k {folder} -h 127.0.0.1 -p {port} -c fsync=off", "start")
        try:
            yield port
        finally:
            run("pg_ctl", "-D", "data", "-m", "immediate", "stop")


def postgres_url(port, database="postgres", password=PASSWORD):
    return f"postgresql://postgres:{password.replace(':', '%3A')}@127.0.0.1:{port}/{database}"


@contextmanager
def minio_server():
    """Yields the environment in which a client reaches it, and nothing else."""
    if not shutil.which("minio"):
        pytest.skip("minio is not on the PATH")
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        own = {
            "MINIO_ROOT_USER": "tests",
            "MINIO_ROOT_PASSWORD": PASSWORD,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        }
        words = [
            "minio",
            "server",
            folder,
            "--quiet",
            "--address",
            f"127.0.0.1:{port}",
            "--certs-dir",
            f"{folder}/.certs",
        ]
        server = subprocess.Popen(words, env=os.environ | own, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.1)
            yield {
                "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
                "AWS_ACCESS_KEY_ID": "tests",
                "AWS_SECRET_ACCESS_KEY": PASSWORD,
                "AWS_REGION": "us-east-1",
                "AWS_EC2_METADATA_DISABLED": "true",
                "NO_PROXY": "127.0.0.1",
                "no_proxy": "127.0.0.1",
            }
        finally:
            server.kill()
            server.wait()
