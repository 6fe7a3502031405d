"""Serve the page until Ctrl-C."""

import logging
import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from waitress import create_server, wasyncore

from abkit.commands.opened import OpenLogs
from abkit.errors import InputError
from abkit.serving.app import HOST, make_app
from abkit.serving.turns import Turns

# A question is stopped after this long, or after twice the time that the logs took to open.
LIMIT_SECONDS = 60


@contextmanager
def listening(port: int) -> Iterator[socket.socket]:
    """Taken before the logs are read, so that a port in use is refused at once. Port 0 is any free one."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"Cannot listen on port {port} ({cause}). Leave out --port, or choose another.") from None
    with listener:
        yield listener


def serve(logs: OpenLogs, listener: socket.socket, announce: Callable[[str, str], None]) -> None:
    """`announce` gets the address with its token, and another that works once."""
    token, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
    turns = Turns(logs.space.engine.reader.connection.interrupt, max(LIMIT_SECONDS, 2 * logs.seconds))
    # Reading ahead is how the server notices that a browser has stopped waiting.
    connections: dict[int, object] = {}
    server = create_server(
        make_app(logs, turns, token, ticket), connections, sockets=[listener], channel_request_lookahead=1
    )
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        with suppress(KeyboardInterrupt):
            start = f"http://{HOST}:{listener.getsockname()[1]}/?token="
            announce(start + token, start + ticket)
            # The server's own `run` would wait on Ctrl-C for the question in hand, where this stops that first.
            wasyncore.loop(timeout=1, map=connections)
    finally:
        turns.close()
        server.task_dispatcher.shutdown()
        wasyncore.close_all(connections)
