"""The scripts that a page holds: its own, and Vega-Lite if it has charts."""

import base64
import hashlib
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.resources import files

from abkit.errors import InputError
from abkit.output import write_files

# The SHA-256 of each release's bundle. Anyone may have written to the cache, so nothing else in it is believed, and a
# release that is not listed here is bundled anew on each run.
BUNDLE_CHECKSUMS = {
    "1.8.0": "b11ae2116b4e9d1f5b2737febbc1ba91ea8ba36c110f5d14cefabaf401effa4d",
    "1.9.0": "3425bd951a44d478d0505c6b5d1e8d57656b6e9a4da7bfe88a718ce61d76e572",
}


@cache
def page_script(name: str = "page.js") -> str:
    return files("abkit.report.templates").joinpath(name).read_text("utf-8")


@cache
def chart_library() -> str:
    """Bundling it takes two seconds, so a copy is kept in the user's cache folder."""
    from platformdirs import user_cache_path

    release = version("vl-convert-python")
    checksum = BUNDLE_CHECKSUMS.get(release.partition(".post")[0])
    path = user_cache_path("abkit") / f"vega-{release}" / f"{checksum}.js"
    with suppress(OSError, UnicodeError):
        if path.is_file() and _digest(text := path.read_bytes().decode()).hex() == checksum:
            return text
    import vl_convert

    text = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    if _digest(text).hex() == checksum:
        with suppress(InputError):
            write_files({path: text})
    return text


def _digest(script: str) -> bytes:
    return hashlib.sha256(script.encode()).digest()


@cache
def allowance(script: str) -> str:
    """How a content security policy names this script, and no other."""
    return f"'sha256-{base64.b64encode(_digest(script)).decode()}'"
