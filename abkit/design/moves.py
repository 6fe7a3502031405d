"""Users who change variant together: at a ramp of hash buckets, a rollout to everyone, or a restart."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from abkit.clock import day_of, day_start, roundest
from abkit.config.settings import MAX_PHASES
from abkit.design.ramps import is_ramp, sole_variant, usual_phases
from abkit.engine.base import Engine
from abkit.engine.files import query_sql
from abkit.model.design import Phase, Reentry, Window
from abkit.quoting import literal, literals

# Fewer users than this who change variant are crossovers, whenever they do it.
MIN_MOVES = 10
# Moments explain the moves if they cover this share of them. Each must cover the second share.
EXPLAINED, EACH = 0.9, 0.005
# Users were randomised again if this share of those seen on both sides changed variant.
RERANDOMISED = 0.05


@dataclass(frozen=True)
class Move:
    """The users seen on both sides of a moment, by their two variants. `prompt` movers were seen within the hour."""

    at_us: int
    users: Counter[tuple[str, str]]
    prompt: int

    @property
    def moved(self) -> Counter[tuple[str, str]]:
        return Counter({pair: users for pair, users in self.users.items() if pair[0] != pair[1]})

    @property
    def swaps(self) -> bool:
        """Whether users went both ways, as they do only if they are randomised again."""
        moved = self.moved
        return sum(min(users, moved[b, a]) for (a, b), users in moved.items()) > (1 - EXPLAINED) * moved.total()


def find_stays(engine: Engine, name: str, window: Window, first_us: int) -> None:
    """Make the table `stays` from the rows since a time."""
    rows = f"experiment = {literal(name)} AND time_us >= {first_us} AND time_us < {window.end_us}"
    rows += f" AND variant NOT IN ({literals(window.set_aside)})" if window.set_aside else ""
    engine.scratch_table("stays", query_sql("diagnostics/stays", rows=rows))


def move_at(engine: Engine, at_us: int) -> Move:
    rows = engine.rows(query_sql("diagnostics/moves", at=at_us))
    return Move(at_us, Counter({(a, b): users for a, b, users, _ in rows}), sum(n for a, b, _, n in rows if a != b))


def is_restart(move: Move) -> bool:
    return move.moved.total() >= MIN_MOVES and move.moved.total() > RERANDOMISED * move.users.total()


def likeliest_moves(engine: Engine, zone: str) -> list[Move]:
    """Empty unless a few moments explain nearly all changes of variant."""
    [(changes,)] = engine.rows("SELECT count(next_us) FROM stays")
    times: list[int] = []

    def explained() -> str:
        return "(" + " OR ".join(["false", *(f"(last_us < {at} AND next_us >= {at})" for at in times)]) + ")"

    while len(times) < MAX_PHASES - 1:
        rows = engine.rows(query_sql("diagnostics/likeliest_move", explained=explained()))
        if not rows or rows[0][2] < max(MIN_MOVES, EACH * changes):
            break
        times.append(roundest(rows[0][0], rows[0][1], zone))
    [(covered,)] = engine.rows(f"SELECT count(*) FROM stays WHERE {explained()}")
    return [move_at(engine, at) for at in sorted(times)] if covered >= EXPLAINED * changes else []


def reentry(moves: Sequence[Move]) -> Reentry:
    """Movers and those who stay must enter a phase by the same rule, whichever way the moves were logged."""
    moved = sum(move.moved.total() for move in moves)
    seen = sum(move.users.total() for move in moves)
    if seen - moved >= RERANDOMISED * moved and sum(move.prompt for move in moves) < EXPLAINED * moved:
        return "exposed"
    return "at once" if sum(move.prompt for move in moves) >= EXPLAINED * moved else "active"


def in_periods(window: Window, moves: Sequence[Move], zone: str) -> Window:
    first = max(window.start_us, day_start(day_of(window.first_us, zone), zone))
    return replace(window, phases=(Phase(first), *(Phase(move.at_us) for move in moves)), reentry=reentry(moves))


def judged(before: Window, periods: Window, users: Sequence[Counter[str]], variants: Sequence[str]) -> Window:
    """The window in periods, if the `users` of each show a ramp or a rollout, and else the one `before`."""
    starts = [phase.start_us for phase in periods.phases]
    totals = [np.array([counts[variant] for variant in variants], dtype=float) for counts in users]
    if not all(total.sum() for total in totals):
        return before
    if (winner := sole_variant(totals[-1])) is not None:
        before = replace(before, end_us=starts.pop(), rollout=variants[winner], by_users=False)
        del totals[-1]
    phases = usual_phases(starts, totals, variants) if len(starts) > 1 else ()
    if is_ramp(phases, variants[0]):
        return replace(before, phases=phases, reentry=periods.reentry)
    return replace(before, likely_phases=phases)
