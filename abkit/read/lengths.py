"""SQL for numbers that are written for people to read: lengths of time, and counts such as 1.2M."""

from abkit.quoting import literal

_CLOCK = r"^(?:([0-9]+):)?([0-9]+):([0-5][0-9](?:[.][0-9]+)?)$"
_ISO_8601 = r"^PT(?:([0-9]+)H)?(?:([0-9]+)M)?(?:([0-9]+(?:[.][0-9]+)?)S)?$"
_ABBREVIATED = r"^([0-9]+(?:[.][0-9]+)?) ?([KMB]?)$"


def _group(text: str, pattern: str, number: int) -> str:
    return f"regexp_extract({text}, {literal(pattern)}, {number})"


def spelled_seconds(value: str) -> str:
    """The seconds in 1:02:03, 2:03 or PT1H2M3S. Null for any other text."""
    text, readings = f"trim({value})", []
    for pattern in (_CLOCK, _ISO_8601):
        parts = [f"coalesce(TRY_CAST({_group(text, pattern, n)} AS DOUBLE), 0)" for n in (1, 2, 3)]
        seconds = f"3600 * {parts[0]} + 60 * {parts[1]} + {parts[2]}"
        readings.append(f"WHEN regexp_matches({text}, {literal(pattern)}) THEN {seconds}")
    return f"CASE {' '.join(readings)} END"


def abbreviated_count(value: str) -> str:
    """The number in 950, 1,200, 51.5K or 1.2M."""
    text = f"upper(replace(trim({value}), ',', ''))"
    factor = f"CASE {_group(text, _ABBREVIATED, 2)} WHEN 'K' THEN 1e3 WHEN 'M' THEN 1e6 WHEN 'B' THEN 1e9 ELSE 1 END"
    return f"(TRY_CAST({_group(text, _ABBREVIATED, 1)} AS DOUBLE) * {factor})"
