"""Events with unknown names count as visits. The other way is measured as if they were no sign of the user."""

from collections import Counter

from abkit.engine.files import query_sql
from abkit.measure.batch import Batch, Groups
from abkit.metrics.builtin import SIGN_OF_USER
from abkit.model.doubts import Doubted, OtherWay
from abkit.model.summary import Summary
from abkit.quoting import identifier


def passive_doubt(batch: Batch, summary: Summary) -> Doubted | None:
    name, unnamed = summary.design.name, batch.log.unnamed
    facts = {
        metric.name: metric.terms[0].fact for metric in summary.weighed if "time" in metric.needs and not metric.custom
    }
    if not unnamed or not facts:
        return None
    # A day with no other visit was one session.
    sums = {metric: fact.sql or "-count(CASE WHEN is_lone THEN 1 END)" for metric, fact in facts.items()}
    query = query_sql("doubts/named_visits", unnamed=unnamed, sign_of_user=SIGN_OF_USER, sums=[*sums.values()])
    batch.make("named_visits", query)
    query = (
        "SELECT arm, sum(lone_days) FROM named_visits JOIN participants USING (participant) GROUP BY arm ORDER BY arm"
    )
    lone_days = Counter({variant: days for of, variant, (days,) in batch.rows(query) if of == name and days})
    if not lone_days:
        return None
    variables = batch.variables({name: [metric for metric in summary.weighed if metric.name in facts]}, adjusted=True)
    for number, (metric, fact) in enumerate(facts.items(), 1):
        column = identifier(fact.name)
        other = f"coalesce(named_{number}, {column})" if fact.sql else f"({column} + coalesce(named_{number}, 0))"
        variables[metric][0] = variables[metric][0].replace(column, other)
    cells = batch.cells(variables, Groups(join="LEFT JOIN named_visits USING (participant)"))[name]
    return Doubted("passive", dict(lone_days), (OtherWay(cells),), natural=True, events=tuple(unnamed))
