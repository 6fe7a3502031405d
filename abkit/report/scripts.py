"""The scripts that a page holds: its own, and Vega-Lite if it has charts."""

import base64
import hashlib
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.resources import files

from abkit.errors import InputError
from abkit.output import write_files


@cache
def own_script() -> str:
    return files("abkit.report.templates").joinpath("page.js").read_text("utf-8")


@cache
def chart_library() -> str:
    """Bundling it takes two seconds, so a copy is kept in the user's cache folder, under its own checksum."""
    from platformdirs import user_cache_path

    folder = user_cache_path("abkit") / f"vega-{version('vl-convert-python')}"
    with suppress(OSError, UnicodeError):
        for path in folder.glob("*.js"):
            if _digest(text := path.read_bytes().decode()).hex() == path.stem:
                return text
    import vl_convert

    text = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    with suppress(InputError):
        write_files({folder / f"{_digest(text).hex()}.js": text})
    return text


def _digest(script: str) -> bytes:
    return hashlib.sha256(script.encode()).digest()


@cache
def allowance(script: str) -> str:
    """How a content security policy names this script, and no other."""
    return f"'sha256-{base64.b64encode(_digest(script)).decode()}'"
