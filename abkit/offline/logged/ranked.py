"""Set a candidate's order beside the logged impressions, and find how much of the one the other covers."""

from dataclasses import dataclass

from abkit.engine.files import query_sql
from abkit.offline.logged.attention import CannotReplay
from abkit.offline.logged.candidates import CandidateFile
from abkit.offline.logged.impressions import Impressions
from abkit.quoting import literal

# If more of the request ids than this share occur for several users, each user numbers their own.
MAX_SHARED = 0.1
NEARLY_ALL = 0.99


@dataclass(frozen=True)
class Ranked:
    """`rows` is SQL for the baseline's impressions, each with the candidate's `merit` if it has one.

    The candidate ranks the share `scored` of them, and the share `shown` of what it would show was shown.
    """

    model: str
    rows: str
    scored: float
    shown: float = 1.0
    has_scores: bool = True
    hint: str = ""

    @property
    def overlap(self) -> float:
        return min(self.scored, self.shown)

    @property
    def warnings(self) -> list[str]:
        warnings = []
        if self.shown < NEARLY_ALL:
            warnings.append(
                f"Of the items that {self.model} would show, {1 - self.shown:.0%} were never shown. Its replay only"
                " puts the shown ones in its order, and says nothing of those others."
            )
        if self.scored < NEARLY_ALL:
            warnings.append(
                f"{self.model} does not rank {1 - self.scored:.0%} of the impressions. Those go last in their list."
                " Lists that it does not rank at all are given the lift of the others."
            )
        return warnings


def from_column(impressions: Impressions, baseline: str, model: str) -> Ranked:
    rows = f"(SELECT *, {impressions.scores[model]} AS merit FROM {impressions.of(baseline)})"
    return Ranked(model, rows, _scored(impressions, rows))


def from_file(impressions: Impressions, baseline: str, file: CandidateFile) -> Ranked:
    """It holds until the next call."""
    engine, logged = impressions.engine, impressions.of(baseline)
    key = _key(impressions, logged, file)
    merits = f"SELECT {key} AS list_key, item_hash, max(merit) AS merit, min(merit) < max(merit) AS is_twice"
    engine.scratch_table("candidate_merits", f"{merits} FROM read_parquet({literal(str(file.path))}) GROUP BY 1, 2")
    [(given, twice)] = engine.rows("SELECT count(*), count_if(is_twice) FROM candidate_merits")
    if twice:
        owner = "user" if key == "user_hash" else "request"
        fix = "Give both the file and the log a request_id." if owner == "user" else "Keep one row for each."
        raise CannotReplay(f"{file.label}: {twice:,} items have several scores or ranks for one {owner}. {fix}")
    kept = "logged.* EXCLUDE (served_by, is_random, arm), merit"
    matching = f"{key} = list_key AND logged.item_hash = candidate_merits.item_hash"
    joined = f"{logged} AS logged LEFT JOIN candidate_merits ON {matching}"
    engine.scratch_table("candidate_rows", f"SELECT {kept} FROM {joined}")
    [(matched,)] = engine.rows("SELECT count(merit) FROM candidate_rows")
    shown = 1.0
    if matched and (given > matched or key == "user_hash"):
        query = query_sql("replay/unshown", key=key, ranked="candidate_rows", candidate="candidate_merits")
        [(top, unshown)] = engine.rows(query)
        shown = 1 - unshown / top
    hint = f"Check that {file.label} spells its ids, such as the item {file.example}, as the log does."
    hint = hint if matched < given / 2 else ""
    return Ranked(file.model, "candidate_rows", _scored(impressions, "candidate_rows"), shown, file.has_scores, hint)


def _scored(impressions: Impressions, rows: str) -> float:
    [(scored, placed)] = impressions.engine.rows(f"SELECT count(merit), count(*) FROM {rows} WHERE place IS NOT NULL")
    return float(scored / max(placed, 1))


def _key(impressions: Impressions, logged: str, file: CandidateFile) -> str:
    """SQL, over the log or the file, for what an item is ranked for."""
    if file.has == "user" or (file.has == "both" and not impressions.has_request_ids):
        return "user_hash"
    if not impressions.has_request_ids:
        raise CannotReplay(f"{file.label}: the log has no request_id. Set columns.impression_id, or give user_id.")
    if file.has == "both":
        return "hash(user_hash, request_hash)"
    users = f"SELECT min(user_hash) < max(user_hash) AS is_shared FROM {logged} GROUP BY request_hash"
    [(shared,)] = impressions.engine.rows(f"SELECT avg(CAST(is_shared AS INTEGER)) FROM ({users})")
    if (shared or 0) > MAX_SHARED:
        raise CannotReplay(f"{file.label}: needs a user_id, since several users have the same request_id in the log.")
    return "request_hash"
