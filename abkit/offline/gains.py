"""How much better each model's list is than the control's, for each user."""

from contextlib import suppress
from pathlib import Path

from abkit.config.settings import Config, Offline
from abkit.engine.sums import steady_sum
from abkit.errors import InputError
from abkit.offline.inputs import Inputs
from abkit.offline.ranking import list_scores
from abkit.offline.scores import Scoreboard
from abkit.quoting import literal
from abkit.read.times import dates_in


def gain_metric(rules: Offline) -> str:
    """The one that `offline.primary` names, if each list has a value of it."""
    names = [name for k in rules.k for name in list_scores(k, rules)]
    return rules.primary if rules.primary in names else f"ndcg@{max(rules.k)}"


def save_gains(board: Scoreboard, inputs: Inputs, config: Config, catalogue: int, path: Path) -> None:
    """Right after the ranking metrics. The file has model, user_id, gain, and the `latest_us` of the user's truth."""
    rules = config.offline
    name = gain_metric(rules)
    value = list_scores(int(name.partition("@")[2]), rules, catalogue)[name].numerator
    gain = f"{value.format(t='')} - {value.format(t='control_')}"
    time = None
    with suppress(InputError):
        if "timestamp" in inputs.columns["truth"]:
            time = dates_in(board.engine.rows, "offline_truth", '"timestamp"', config.input.date_order, "")
    gains = f"""
        SELECT variant AS model, unit_id AS user_id, round({steady_sum(gain)} / count(*), 9) AS gain
        FROM {board.beside_control()} GROUP BY 1, 2"""
    latest = f"SELECT user_id, CAST(max({time or 'NULL'}) AS BIGINT) AS latest_us FROM offline_truth GROUP BY 1"
    query = f"FROM ({gains}) LEFT JOIN ({latest}) USING (user_id)"
    board.engine.connection.execute(f"COPY ({query}) TO {literal(str(path))}")
