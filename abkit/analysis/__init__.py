"""From aggregates to a result: effects, stopping, checks and the verdict. Nothing here knows SQL or an engine."""
