"""The page's routes. Each needs the token."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

from flask import Flask, Response, request

from abkit.commands.analysing import Request
from abkit.commands.analysis import command_line
from abkit.commands.opened import OpenLogs
from abkit.commands.pinning import config_place, pin
from abkit.config.settings import FollowUp
from abkit.errors import InputError
from abkit.measure.slices.groupings import Grouping
from abkit.report.pages import explore_page
from abkit.report.slices import question_flags, question_text, slice_rows
from abkit.report.starter import pinned_text
from abkit.report.tidy import csv_text
from abkit.results.analysis import Experiment, Series, SliceResult
from abkit.serving.address import Address
from abkit.serving.turns import Turns

HOST = "127.0.0.1"
NO_TOKEN = "This address lacks the token. Open the one that abkit explore printed."
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    # The address holds the token.
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
# So many answers are kept, for Back and for downloads.
REMEMBERED = 32


@dataclass(frozen=True)
class Answer:
    """The `days` are those of the first metric."""

    result: SliceResult
    days: list[Series]


class Explorer:
    def __init__(self, logs: OpenLogs, turns: Turns) -> None:
        self.logs, self.turns = logs, turns
        self._answer = lru_cache(REMEMBERED)(self._ask)

    def page(self) -> Response:
        address = Address.read(request.args)
        name = address.experiment if address.experiment in self.logs.experiments else self.logs.experiments[0]
        answer, message, asked = None, "", "This question has no answer"
        offered: list[Grouping] = []
        try:
            with self.turns.turn(_has_gone()):
                offered = self.logs.slicer(name).offered()
                answer = self._answer(self._question(address))
            asked = question_text(answer.result.question)
        except InputError as refusal:
            message = str(refusal)
        experiment = self.logs.slicer(name).result
        title = f"{name}: {asked}"
        html = explore_page(
            title,
            whole="X-Part" not in request.headers,
            title_text=title,
            address=address,
            experiments=self.logs.experiments,
            experiment=experiment,
            metrics=address.metrics or _usual_metrics(experiment),
            offered=offered,
            asked=asked,
            answer=answer,
            message=message,
            command=answer and self._command(answer.result.question),
        )
        return Response(html, 400 if message else 200)

    def download(self) -> Response:
        with self.turns.turn(_has_gone()):
            result = self._answer(self._question(Address.read(request.args))).result
        attached = {"Content-Disposition": 'attachment; filename="slice.csv"'}
        return Response(csv_text(slice_rows(result)), headers=attached, mimetype="text/csv")

    def pin(self) -> Response:
        """Only a question that has an answer is pinned."""
        with self.turns.turn(_has_gone()):
            question = self._answer(self._question(Address.read(request.args))).result.question
            place = config_place(self.logs.inputs, self.logs.source)
            if not place:
                raise InputError(f"These logs have no abkit.toml. Add this to your settings: {pinned_text(question)}")
            is_new = pin(question, place)
        return _text(f"Pinned in {place}. Reports show it from now on." if is_new else f"{place} already has it.")

    def _question(self, address: Address) -> FollowUp:
        """It names its experiment only if there are others."""
        several = len(self.logs.experiments) > 1
        name = address.experiment or self.logs.experiments[0]
        metrics = address.metrics or tuple(_usual_metrics(self.logs.slicer(name).result))
        return replace(address, experiment=name if several else "", metrics=metrics).question()

    def _ask(self, question: FollowUp) -> Answer:
        slicer = self.logs.slicer(question.experiment)
        result = slicer.ask(question)
        return Answer(result, slicer.days(question, result.metrics[0].name))

    def _command(self, question: FollowUp) -> str:
        logs = self.logs
        named = None if question.experiment else logs.request.experiment
        start = command_line(
            logs.inputs, logs.source, Request(named, logs.request.control, logs.request.until), "slice"
        )
        return f"{start} {question_flags(question)}"


def _usual_metrics(experiment: Experiment) -> list[str]:
    return experiment.leading_metrics or [entry.name for entry in experiment.definitions]


def _has_gone() -> Callable[[], bool]:
    has_gone: Callable[[], bool] = request.environ.get("waitress.client_disconnected", lambda: False)
    return has_gone


def _text(text: str, status: int = 200) -> Response:
    return Response(text, status, mimetype="text/plain")


def make_app(logs: OpenLogs, turns: Turns, token: str, ticket: str) -> Flask:
    """A site that points its own name at this machine is refused by its Host header.

    The `ticket` leads to the token once. It is for starting a browser, whose command line other users can read.
    """
    tickets = {ticket}
    app = Flask("abkit.serving", static_folder=None)
    app.config.update(TRUSTED_HOSTS=[HOST, "localhost"], MAX_CONTENT_LENGTH=0)
    explorer = Explorer(logs, turns)

    @app.before_request
    def check_token() -> Response | None:
        given = request.args.get("token", "")
        if secrets.compare_digest(given.encode(), token.encode()):
            return None
        # Asking for the host checks it, so that no other site can spend the ticket.
        if request.host and given in tickets:
            tickets.clear()
            return Response(status=303, headers={"Location": Address(token).link()})
        return _text(NO_TOKEN, 403)

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    app.add_url_rule("/", view_func=explorer.page)
    app.add_url_rule("/slice.csv", view_func=explorer.download)
    app.add_url_rule("/pin", view_func=explorer.pin, methods=["POST"])
    app.register_error_handler(InputError, lambda refusal: _text(str(refusal), 400))
    return app
