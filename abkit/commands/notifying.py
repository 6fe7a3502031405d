"""Send the digest and the alerts, each once to each address. An address is a secret, and is in no file or message."""

import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import msgspec

from abkit.commands import courier
from abkit.commands.publishing import DIGEST
from abkit.errors import InputError, check_format
from abkit.output import write_files
from abkit.results.state import Agenda, Alert, fingerprint
from abkit.urls import without_secrets

FORMAT = 1
NAME = ".sent.json"
VARIABLE = "ABKIT_NOTIFY"
WAIT_SECONDS = 20
UNKNOWN = "Apprise does not know this kind of address. For a plain webhook, write jsons://HOST/PATH."
REFUSED = "the service could not be reached, or refused it. Check the address."
FAILED = Alert("failed", "abkit weekly has failed, so nothing is being checked. Run it by hand to see why.")


class Sent(msgspec.Struct):
    """For each address, by a short checksum: what it has been told, and in or after which week."""

    format: int = FORMAT
    told: dict[str, dict[str, str]] = {}


@dataclass(frozen=True)
class Message:
    what: str
    title: str
    body: str
    # What is remembered once it has been sent.
    told: dict[str, str]


def addresses(given: Sequence[str] | None) -> list[str]:
    return [*dict.fromkeys(os.environ.get(VARIABLE, "").split() if given is None else given)]


@contextmanager
def telling_of_failure(out: Path, urls: Sequence[str]) -> Iterator[None]:
    """An empty export stops the run, and silence would read as good news. The error itself may quote the data."""
    try:
        yield
    except InputError as error:
        _, failures = notify(out, urls, Agenda(alerts=[FAILED]), is_whole=False)
        if failures:
            raise InputError("\n".join([*failures, str(error)])) from None
        raise


def notify(out: Path, urls: Sequence[str], agenda: Agenda, is_whole: bool = True) -> tuple[list[str], list[str]]:
    """What was sent, and what could not be. If the agenda `is_whole`, whatever it lacks has passed."""
    if not urls:
        return [], []
    sent = _read_sent(out / NAME)
    done, failures = [], []
    for number, (url, tag) in enumerate(zip(urls, _tags(urls), strict=True), 1):
        where = f" to address {number}" if len(urls) > 1 else ""
        before = sent.told.get(tag, {})
        told = sent.told[tag] = _still_told(before, agenda) if is_whole else before
        for message in list(_messages(agenda, out / DIGEST, told)):
            if failure := _send(url, message):
                failures.append(f"Could not send {message.what}{where}: {failure} The next run tries again.")
                break
            told |= message.told
            write_files({out / NAME: msgspec.json.encode(sent)})
            done.append(f"Sent {message.what}{where}.")
    write_files({out / NAME: msgspec.json.encode(sent)})
    return done, failures


def _read_sent(path: Path) -> Sent:
    """Without it, all that stands is sent again, which is better than silence."""
    try:
        sent = msgspec.json.decode(path.read_bytes(), type=Sent)
    except (OSError, msgspec.DecodeError):
        return Sent()
    check_format(path, sent.format, FORMAT)
    return sent


def _tags(urls: Sequence[str]) -> Iterator[str]:
    """Too short to tell a token by, and made without any password, which could be guessed."""
    uses: Counter[str] = Counter()
    for url in urls:
        tag = fingerprint(without_secrets(url))[:6]
        uses[tag] += 1
        yield f"{tag}-{uses[tag]}"


def _digest_key(agenda: Agenda) -> str:
    return f"digest: {agenda.week}"


def _still_told(told: dict[str, str], agenda: Agenda) -> dict[str, str]:
    """What has passed is forgotten, so that it is news if it comes back. An early alert may come and go for a week."""
    standing = {_digest_key(agenda), *(alert.key for alert in agenda.alerts)}
    return {key: week for key, week in told.items() if key in standing or week == f"after {agenda.week}"}


def _messages(agenda: Agenda, digest: Path, told: dict[str, str]) -> Iterator[Message]:
    if alerts := [alert for alert in agenda.alerts if alert.key not in told]:
        what = "1 alert" if len(alerts) == 1 else f"{len(alerts):,} alerts"
        keys = {alert.key: f"after {agenda.week}" if alert.early else agenda.week for alert in alerts}
        yield Message(what, f"abkit: {what}", "\n".join(alert.text for alert in alerts), keys)
    if agenda.week and _digest_key(agenda) not in told:
        title = f"abkit: digest of {agenda.week}"
        yield Message("the digest", title, digest.read_text("utf-8"), {_digest_key(agenda): agenda.week})


def _send(url: str, message: Message) -> str | None:
    """Why it failed, if it did. A process of its own can be stopped when it hangs, and its logs thrown away."""
    if not find_spec("apprise"):
        return "Apprise is not installed. In abkit's folder, run: pip install '.[notify]'"
    order = msgspec.json.encode({"url": url, "title": message.title, "body": message.body})
    try:
        command = [sys.executable, "-P", courier.__file__]
        status = subprocess.run(command, input=order, capture_output=True, timeout=WAIT_SECONDS).returncode
    except subprocess.TimeoutExpired:
        return f"no answer came within {WAIT_SECONDS} seconds."
    return {0: None, courier.UNKNOWN_ADDRESS: UNKNOWN}.get(status, REFUSED)
