"""The least that any analysis must do: one GROUP BY user_id over the files."""

import json
import sys
from pathlib import Path

import duckdb

files = f"{sys.argv[1]}/events*{next(Path(sys.argv[1]).glob('events*')).suffix}"
per_user = f"""SELECT count(*) AS n, count_if(event = 'click') AS clicks, sum(revenue) AS paid, max(timestamp) AS seen
    FROM '{files}' GROUP BY user_id"""
totals = f"SELECT count(*), sum(n), sum(clicks), sum(paid), max(seen) FROM ({per_user})"
users, rows, *_ = duckdb.execute(f"SET enable_progress_bar = false; {totals}").fetchone()
print(json.dumps({"users": users, "rows": rows}))
