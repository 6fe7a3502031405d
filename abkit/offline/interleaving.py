"""Which of two interleaved rankers users prefer."""

from abkit.engine.base import Engine
from abkit.errors import InputError, listing
from abkit.events.prepare import Log
from abkit.quoting import literal, literals
from abkit.results.analysis import Ledger
from abkit.results.findings import Interleaving
from abkit.schema.offline_tables import TIES, control_team
from abkit.stats.binary import sign_test, wilson

TEAM = "CAST(team AS VARCHAR)"


def compare_teams(engine: Engine, log: Log, rows: Ledger, control: str | None, alpha: float) -> Interleaving:
    """Each user votes for the team with more clicked impressions (Chapelle, Joachims, Radlinski and Yue, 2012)."""
    if "team" not in log.extras:
        raise InputError(f"{log.where}: no team column (found: {listing(log.extras)}). Add one to the impressions.")
    counted = (
        f"SELECT {TEAM}, count(*) FROM impression_outcomes WHERE lower({TEAM}) NOT IN ({literals(TIES)}) GROUP BY 1"
    )
    shown = dict(sorted((team, count) for team, count in engine.rows(f"{counted} LIMIT 20")))
    if len(shown) != 2 or (control and control not in shown):
        raise InputError(
            f"{log.where}: the teams are {listing(shown) or 'missing'}. There must be two, one of them --control."
        )
    control = control or control_team(list(shown))
    variant = next(team for team in shown if team != control)
    [(wins, losses, ties)] = engine.rows(f"""
        SELECT count_if(lead > 0), count_if(lead < 0), count_if(lead = 0) FROM (
            SELECT sum(CASE {TEAM} WHEN {literal(variant)} THEN 1 WHEN {literal(control)} THEN -1 ELSE 0 END
                * CAST(earned_click AS INTEGER)) AS lead
            FROM impression_outcomes GROUP BY participant
        )""")
    uneven = abs(shown[variant] - shown[control]) > 4 * sum(shown.values()) ** 0.5
    warning = (
        f"The teams have {shown[control]:,} and {shown[variant]:,} impressions. An uneven draft favours one of them."
    )
    votes = wins + losses
    return Interleaving(
        rows=rows,
        control=control,
        variant=variant,
        wins=wins,
        losses=losses,
        ties=ties,
        preference=wins / votes if votes else None,
        interval=wilson(wins, votes, alpha) if votes else None,
        p_value=sign_test(wins, losses),
        warnings=[warning] if uneven else [],
    )
