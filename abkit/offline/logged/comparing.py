"""Set models' accuracies and replays side by side, as offline rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from abkit.offline.logged.accuracy import Accuracy, Scorer
from abkit.offline.logged.ranked import Ranked
from abkit.offline.scores import Scoreboard
from abkit.results.analysis import REPLAY, CalibrationBand, OfflineRow
from abkit.results.findings import Replayed


@dataclass
class Comparer:
    """Fills the `board`, whose control is that of every comparison."""

    scorer: Scorer
    board: Scoreboard
    calibration: list[CalibrationBand] = field(default_factory=list)

    def on_same_impressions(self, rows: str, columns: Mapping[str, str]) -> None:
        """`columns` has each model's scores. Each is compared with the control on the impressions that both score."""
        board, control = self.board, columns[self.board.control]
        counts = ", ".join(f"count({control} + {column})" for column in columns.values())
        [(shown, *scored)] = board.engine.rows(f"SELECT count(*), {counts} FROM {rows}")
        shared = dict(zip(columns, scored, strict=True))
        if lacking := shown - shared[board.control]:
            board.warnings.append(f"Impressions that {board.control} does not score, and are left out: {lacking:,}.")

        def accuracies(models: Sequence[str]) -> dict[str, Accuracy]:
            both = f"(SELECT * FROM {rows} WHERE {' + '.join(columns[model] for model in models)} IS NOT NULL)"
            return {model: self.scorer.accuracy(model, both, columns[model]) for model in models}

        whole = [model for model in columns if shared[model] == shared[board.control]]
        self._add(accuracies(whole), False)
        for model in (model for model in columns if model not in whole):
            self._add(accuracies([board.control, model]), False, lists_control=False)
            board.warnings.append(
                f"{model} scores only {shared[model]:,} of {shared[board.control]:,} impressions. Its values, and"
                f" its lift on {board.control}, cover those impressions alone."
            )

    def against_the_log(self, variant: str, ranked: Ranked, own_score: str | None) -> None:
        """A candidate, as `variant`, against the control's own scores or, without them, the order that it logged."""
        logged = own_score or "-place"
        rows = f"(SELECT * FROM {ranked.rows} WHERE merit IS NOT NULL AND {logged} IS NOT NULL)"
        compares = bool(own_score) and ranked.has_scores
        scores = {self.board.control: logged, variant: "merit"}
        self._add({name: self.scorer.accuracy(name, rows, score, compares) for name, score in scores.items()}, False)

    def as_served(self, served: Mapping[str, tuple[str, str]]) -> None:
        """`served` has each model's own rows, and the column of its scores."""
        self._add({model: self.scorer.accuracy(model, *own) for model, own in served.items()}, True)

    def _add(self, accuracies: Mapping[str, Accuracy], as_served: bool, lists_control: bool = True) -> None:
        board = self.board
        control = accuracies[board.control].metrics if board.control in accuracies else {}
        known = len(board.comparisons)
        for name in dict.fromkeys(name for accuracy in accuracies.values() for name in accuracy.metrics):
            for model, accuracy in accuracies.items():
                if not (value := accuracy.metrics.get(name)):
                    continue
                if lists_control or model != board.control:
                    board.add_value(name, model, value.estimate, accuracy.users)
                if model != board.control and name in control:
                    variance = (value - control[name]).estimate.variance
                    board.add_comparison(name, model, control[name].estimate, value.estimate, variance)
        method = "t-test over random groups of users"
        board.comparisons[known:] = [
            replace(row, from_log=True, as_served=as_served, method=row.method and method)
            for row in board.comparisons[known:]
        ]
        has_bands = {band.model for band in self.calibration}
        for model, accuracy in accuracies.items():
            self.calibration += [] if model in has_bands else accuracy.bands
            if "auc" in accuracy.metrics and not accuracy.bands:
                board.left_out[f"log_loss and calibration of {model}"] = "Its scores are not probabilities."


def replay_rows(replayed: Sequence[Replayed], variant: str) -> list[OfflineRow]:
    rows = []
    for row in replayed:
        bounds, base = row.lift_interval, row.control_value
        rows.append(
            OfflineRow(
                name=REPLAY + row.name,
                variant=variant,
                control_value=base,
                value=row.value,
                difference=row.value - base,
                standard_error=row.standard_error and row.standard_error * base,
                difference_interval=(bounds[0] * base, bounds[1] * base) if bounds else None,
                lift=row.lift,
                lift_interval=bounds,
                p_value=row.p_value,
                method="Replay under the position-based model",
            )
        )
    return rows
