"""What the settings name. Their SQL is parsed, never searched as text."""

from abkit.config.settings import Config, names
from abkit.names import plain_name


def columns_in_sql(config: Config, query: str = "") -> set[str]:
    """Those of the settings, and of any query, in snake case."""
    if not config.expressions and not query:
        return set()
    # The SQL parser is slow to load.
    from abkit.engine.expressions import mentions

    return {plain_name(column) for sql in (*config.expressions, query) for column in mentions(sql).columns}


def texts_in_sql(config: Config) -> set[str]:
    """The quoted texts, such as the names of events, in lower case."""
    if not config.expressions:
        return set()
    from abkit.engine.expressions import mentions

    return {text.lower() for sql in config.expressions for text in mentions(sql).texts}


def named_columns(config: Config) -> set[str]:
    """Every column, other than a role's, that a setting asks for, in snake case."""
    lists = [config.users.segments, config.statistics.covariates, config.currency.columns]
    lists += [names(config.columns.get(role, ())) for role in ("duration", "creator", "score")]
    lists += [plan.breakdowns for plan in config.plans]
    named = [name for listed in lists for name in listed or ()]
    named += [name for question in config.slices for name in question.by]
    in_sql = columns_in_sql(config).union(*(columns_in_sql(Config(), sql) for sql in config.slice_filters))
    return in_sql | {
        plain_name(name) for name in [*named, config.orders.refunded or "", config.replay.randomised] if name
    }
