import gc
import os
import shutil
import tempfile

# Workers run side by side, and NumPy's own threads would only fight them for the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# The tests leave the user's own cache alone.
os.environ["XDG_CACHE_HOME"] = os.path.join(tempfile.gettempdir(), "abkit-test-cache")
# Nor do they send anything to the user's own channels.
os.environ.pop("ABKIT_NOTIFY", None)

import pytest

from abkit.simulate.events import Scenario, simulate_events
from tests.support import analyze


def pytest_collection_finish():
    """The libraries that are imported by now stay, so no garbage collection needs to walk them again."""
    gc.freeze()


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    """Default outputs land in the test's own folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def simulated():
    return simulate_events(Scenario(users=300, days=14, seed=3))


@pytest.fixture(scope="session")
def expected(simulated):
    return analyze(simulated)


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
