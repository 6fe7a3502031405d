"""Logs that are read and measured once, and then stay open for questions."""

import contextvars
import time
import weakref
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import msgspec

from abkit.analysis.experiment import analyse
from abkit.commands.advice import advising
from abkit.commands.analysing import Request, measure_logs, purpose_of
from abkit.commands.analysis import command_words
from abkit.commands.history import Priors
from abkit.commands.inputs import ConfigSource, find_config, gather
from abkit.commands.slicer import Slicer
from abkit.commands.workspace import Runtime, open_logs
from abkit.config.settings import FollowUp
from abkit.errors import InputError, NotComparable, listing, suggestion
from abkit.progress import progress


class OpenLogs:
    """A `question` that is known beforehand makes sure that its columns are read."""

    def __init__(
        self,
        logs: object,
        source: ConfigSource,
        request: Request,
        runtime: Runtime,
        outputs: Collection[Path] = (),
        question: FollowUp | None = None,
    ) -> None:
        self.inputs, self.source, self.request = gather(logs), source, request
        self._slicers: dict[str, Slicer] = {}
        # The readers keep state in context variables, which must not reach the runs that are made meanwhile.
        context = contextvars.copy_context()
        started = time.monotonic()
        stack = context.run(self._open, runtime, outputs, question)
        self.seconds = time.monotonic() - started
        self._closing = weakref.finalize(self, context.run, stack.close)

    def _open(self, runtime: Runtime, outputs: Collection[Path], question: FollowUp | None) -> ExitStack:
        config = find_config(self.source, self.inputs.paths)
        if question:
            config = msgspec.structs.replace(config, slices=(msgspec.structs.replace(question, experiment=None),))
        purpose = purpose_of(self.request, config, outputs)
        words = command_words("slice", self.inputs, self.source, self.request)
        written = [*outputs, runtime.db] if runtime.db else outputs
        with advising(self.inputs, self.source, words, written), progress(3) as step, ExitStack() as stack:
            self.space = stack.enter_context(open_logs(self.inputs, config, runtime, step, purpose))
            self.measured = measure_logs(self.space, Priors(config), self.request, purpose.reach.until, step)
            if not self.measured.summaries:
                raise NotComparable(str(next(iter(self.measured.not_comparable.values()))))
            self.space.engine.confine()
            return stack.pop_all()

    @property
    def experiments(self) -> list[str]:
        return [summary.design.name for summary in self.measured.summaries]

    def slicer(self, experiment: str | None) -> Slicer:
        """Of the only experiment, or of the one with this name."""
        if not self._closing.alive:
            raise InputError("These logs have been closed. Open them again with abkit.open_logs.")
        names = self.experiments
        if experiment is None and len(names) > 1:
            raise InputError(f"These logs have several experiments. Choose one with --experiment: {listing(names)}.")
        name = names[0] if experiment is None else experiment
        if name in self.measured.not_comparable:
            raise NotComparable(str(self.measured.not_comparable[name]))
        if name not in names:
            raise InputError(f"No experiment '{name}'. {suggestion(name, names)}")
        if name not in self._slicers:
            summary = self.measured.summaries[names.index(name)]
            self._slicers[name] = Slicer(self.space, self.measured, summary, analyse(summary))
        return self._slicers[name]

    def close(self) -> None:
        self._closing()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
