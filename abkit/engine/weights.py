"""Many numbers, handed to the engine as a small table."""

from collections.abc import Mapping, Sequence

from abkit.quoting import literal


def weights_query(keys: Sequence[str], names: Sequence[str], rows: Mapping[tuple[int, ...], Sequence[float]]) -> str:
    """A query with the whole numbers of `keys`, and a column for each of the `names`."""
    # One text for each row is quicker to plan than hundreds of numbers.
    texts = {key: literal(" ".join(repr(float(weight)) for weight in weights)) for key, weights in rows.items()}
    values = ", ".join(f"({', '.join(map(str, key))}, {text})" for key, text in texts.items())
    listed = ", ".join(keys)
    split = f"SELECT {listed}, string_split(listed, ' ') AS weights FROM (VALUES {values}) AS fitted({listed}, listed)"
    columns = ", ".join(f"CAST(weights[{place}] AS DOUBLE) AS {name}" for place, name in enumerate(names, 1))
    return f"SELECT {listed}, {columns} FROM ({split}) AS split"
