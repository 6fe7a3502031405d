"""The routes, without a server."""

import pytest

from abkit.commands.analysing import Request
from abkit.commands.opened import OpenLogs
from abkit.commands.workspace import Runtime
from abkit.serving.app import make_app
from abkit.serving.turns import Turns


@pytest.fixture(scope="module")
def client(simulated):
    names = simulated.user_id.cat.codes.mod(2).map({0: "a", 1: "b"}).where(simulated.variant.notna())
    with OpenLogs(simulated.assign(experiment=names), None, Request(), Runtime()) as logs:
        yield make_app(logs, Turns(lambda: None, 60), "lasting", "once").test_client()


def test_browsers_ticket_leads_to_the_token_once(client):
    assert client.get("/?token=once", headers={"Host": "elsewhere.example"}).status_code == 400
    assert client.get("/?token=once").location == "/?token=lasting"
    assert client.get("/?token=once").status_code == 403


def test_address_chooses_the_experiment(client):
    tables = [client.get(f"/slice.csv?token=lasting&by=platform&experiment={name}").text for name in ("", "a", "b")]
    assert tables[0] == tables[1] and "\nb,ctr,treatment" in tables[2]


def test_frames_have_no_file_to_pin_in(client):
    answer = client.post("/pin?token=lasting&by=platform")
    assert answer.status_code == 400 and 'by = ["platform"]' in answer.text
