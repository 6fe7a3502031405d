"""Only the true chart library comes out of the cache."""

import hashlib

import vl_convert

from abkit.report import scripts


def test_a_planted_script_is_not_used_and_the_true_one_is(tmp_path, monkeypatch):
    true, planted = "drawCharts()", "alert(1)"
    checksums = {text: hashlib.sha256(text.encode()).hexdigest() for text in (true, planted)}
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path)
    monkeypatch.setattr(scripts, "version", lambda _: "1.0.0")
    monkeypatch.setattr(scripts, "BUNDLE_CHECKSUMS", {"1.0.0": checksums[true]})
    bundles = [true]
    monkeypatch.setattr(vl_convert, "javascript_bundle", bundles.pop)
    (tmp_path / "vega-1.0.0").mkdir()
    for checksum in checksums.values():
        (tmp_path / f"vega-1.0.0/{checksum}.js").write_text(planted)
    # There is one bundle to be had, so the second answer comes from the cache.
    assert [scripts.chart_library.__wrapped__() for _ in range(2)] == [true, true]


def test_the_installed_bundle_has_its_checksum_listed():
    assert hashlib.sha256(scripts.chart_library().encode()).hexdigest() in scripts.BUNDLE_CHECKSUMS.values()
