"""How well a model's scores tell which impressions were clicked."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from abkit.config.settings import Offline
from abkit.engine.files import query_sql
from abkit.model.moments import Vector
from abkit.offline.logged.impressions import Impressions
from abkit.offline.ranking import discounts, hit_sums, list_scores
from abkit.quoting import literal
from abkit.results.analysis import CalibrationBand
from abkit.stats.compare import interval
from abkit.stats.groups import Grouped, area_under_curve, ratio

BANDS = 10
# These ask only which items are among the top k, so no order changes them in lists that are no longer.
OF_SETS = ("precision", "recall", "hit_rate")
OF_ORDERS = ("map", "mrr", "ndcg")
# As in scikit-learn, a score of 0 or 1 is moved in by this much, so that one miss is no infinite loss.
EPSILON = sys.float_info.epsilon


@dataclass(frozen=True)
class Accuracy:
    """`bands` is empty, and there is no log loss, unless every score lies from 0 to 1."""

    metrics: dict[str, Grouped]
    bands: list[CalibrationBand]
    users: int


@dataclass(frozen=True)
class Scorer:
    impressions: Impressions
    rules: Offline
    alpha: float

    def accuracy(self, model: str, rows: str, score: str, compares: bool = True) -> Accuracy:
        """Of the `score` of these `rows`. Unless it `compares` between requests, there are only ranking metrics."""
        columns = f"participant, unit_group, request, CAST(reward_ctr AS INTEGER) AS clicked, {score} AS score"
        scored = f"(SELECT {columns} FROM {rows} WHERE {score} IS NOT NULL)"
        [(shown, users, lowest, highest)] = self.impressions.engine.rows(
            f"SELECT count(*), count(DISTINCT participant), min(score), max(score) FROM {scored}"
        )
        metrics: dict[str, Grouped | None] = {}
        bands: list[CalibrationBand] = []
        if shown and compares:
            are_chances = 0 <= lowest <= highest <= 1
            sums = self._by_band(scored, shown, are_chances)
            whole = {name: by_band.sum(axis=0) for name, by_band in sums.items()}
            metrics = {"auc": _auc(whole), "user_auc": self._user_auc(scored)}
            if are_chances:
                metrics["log_loss"] = ratio(whole["loss"], whole["shown"])
                metrics["calibration"] = ratio(whole["predicted"], whole["clicks"])
                bands = self._bands(model, sums)
        metrics |= self._of_lists(scored) if shown else {}
        return Accuracy({name: value for name, value in metrics.items() if value}, bands, users)

    def _sums(self, sums: Mapping[str, str], rows: str, band: str = "0", bands: int = 1) -> dict[str, Vector]:
        """Each as a table, with a row for each band and a column for each group."""
        listed = ", ".join(f"CAST(coalesce({sql}, 0) AS DOUBLE)" for sql in sums.values())
        table = np.zeros((len(sums), bands, self.impressions.groups))
        query = f"SELECT CAST({band} AS INTEGER), unit_group, {listed} FROM {rows} GROUP BY 1, 2"
        for number, group, *values in self.impressions.engine.rows(query):
            table[:, number, group] = values
        return dict(zip(sums, table, strict=True))

    def _by_band(self, scored: str, shown: int, are_chances: bool) -> dict[str, Vector]:
        sums = {
            "shown": "count(*)",
            "clicks": "sum(clicked)",
            "wins": "sum(clicked * (below - clicks_below))",
            "clicks_below": "sum((1 - clicked) * clicks_below)",
        }
        if are_chances:
            chance = f"greatest(CASE WHEN clicked = 1 THEN score ELSE 1 - score END, {literal(EPSILON)})"
            sums |= {"predicted": _sum("score"), "loss": _sum(f"-ln({chance})")}
        placed = query_sql("replay/placements", scored=f"(SELECT *, 0 AS log FROM {scored})", within="log")
        return self._sums(sums, f"({placed})", f"floor({BANDS} * below / {shown})", BANDS)

    def _user_auc(self, scored: str) -> Grouped | None:
        """The mean over the users who have both clicked and unclicked impressions."""
        clickers = f"(SELECT * FROM {scored} SEMI JOIN ranker_earners USING (participant))"
        pairs = "sum(clicked) * sum(1 - clicked)"
        users = f"""(
            SELECT unit_group, sum(clicked * (below - clicks_below)) / ({pairs}) AS auc
            FROM ({query_sql("replay/placements", scored=clickers, within="participant")})
            GROUP BY unit_group, participant HAVING {pairs} > 0
        )"""
        sums = self._sums({"areas": _sum("auc"), "users": "count(*)"}, users)
        return ratio(sums["areas"][0], sums["users"][0])

    def _of_lists(self, scored: str) -> dict[str, Grouped | None]:
        """The mean over the requests that have a click and several items."""
        ks = sorted(set(self.rules.k))
        self.impressions.engine.scratch_table("clicked_places", query_sql("replay/clicked_places", scored=scored))
        places = query_sql("offline/places", hits="clicked_places", depth=max(ks))
        columns = {name: sql for k in ks for name, sql in hit_sums(k).items()}
        ideals = [f"[{', '.join(map(literal, discounts(k)[1:]))}][least(relevant, {k})] AS ideal_{k}" for k in ks]
        lists = f"""(
            SELECT * REPLACE ({", ".join(f"coalesce({name}, 0) AS {name}" for name in columns)}), {", ".join(ideals)}
            FROM (SELECT DISTINCT request, unit_group, length, CAST(relevant AS BIGINT) AS relevant FROM clicked_places)
            LEFT JOIN (
                SELECT request, {", ".join(f"{sql} AS {name}" for name, sql in columns.items())}
                FROM ({places}) GROUP BY request
            ) USING (request)
        )"""
        [(longest,)] = self.impressions.engine.rows("SELECT coalesce(max(length), 0) FROM clicked_places")
        wanted = {
            name: score
            for k in ks
            for name, score in list_scores(k, self.rules).items()
            if name.partition("@")[0] in (OF_SETS + OF_ORDERS if k < longest else OF_ORDERS)
        }
        sums = {name: _sum(score.numerator.format(t="")) for name, score in wanted.items()}
        totals = self._sums(sums | {"requests": "count(*)"}, lists)
        return {name: ratio(totals[name][0], totals["requests"][0]) for name in wanted}

    def _bands(self, model: str, sums: Mapping[str, Vector]) -> list[CalibrationBand]:
        bands = []
        for shown, clicks, predicted in zip(sums["shown"], sums["clicks"], sums["predicted"], strict=True):
            if rate := ratio(clicks, shown):
                bounds = interval(rate.estimate, self.alpha) if rate.estimate.variance else None
                mean = float(predicted.sum() / shown.sum())
                bands.append(CalibrationBand(model, mean, rate.value, bounds, int(shown.sum())))
        return bands


def _sum(value: str) -> str:
    """Of values below 1,000. Whole numbers add up to the same sum in any order."""
    return f"sum(CAST(({value}) * 1e15 AS BIGINT)) / 1e15"


def _auc(sums: Mapping[str, Vector]) -> Grouped | None:
    unclicked = sums["shown"] - sums["clicks"]
    losses = unclicked * sums["clicks"].sum() - sums["clicks_below"]
    return area_under_curve(sums["clicks"], unclicked, sums["wins"], losses)
