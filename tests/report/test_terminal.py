"""What the terminal prints unasked."""

import re
import shlex

import pytest

from abkit.analysis.experiment import analyse
from abkit.cli.console import pastable
from abkit.errors import setting
from abkit.report.terminal import analysis_text
from tests.analysis.builders import summary
from tests.report.results import analysis
from tests.support import ROOT, cli


def test_sample_takes_under_200_words_and_verbose_gives_the_rest():
    brief = cli("analyze", ROOT / "sample_logs", "--json", "result.json").output
    whole = cli("report", "result.json", "--verbose").output
    assert len(brief.split()) < 200 and all(text in brief for text in ("SHIP", "Day 7 retention", "report.html"))
    for text in ("Take rate", "CTR rose where position is 1 (", "A year at full rollout", "No end is set"):
        assert text in whole and text not in brief
    assert re.findall(r"retention_d\d|\w+_per_user|long_ctr|take_rate", whole) == []


def test_twelve_arms_take_one_table_and_one_next_step():
    means = {"a": 100} | {f"v{n}": 95 + 2 * n for n in range(12)}
    lines = analysis_text(analysis(analyse(summary({"m": means, "g": dict.fromkeys(means, 100)})))).splitlines()
    assert lines[1].startswith("v11: SHIP.") and sum(line.startswith("Next:") for line in lines) == 1
    assert sum(line.startswith("  ") for line in lines) == 13 and len(lines) == 17


def test_clear_harm_in_a_metric_that_does_not_decide_is_still_said():
    experiment = summary({"m": {"a": 100, "b": 110}, "other": {"a": 100, "b": 80}})
    experiment.roles.margins.clear()
    assert "Clearly worse, though they do not decide: other (−20.0%)." in analysis_text(analysis(analyse(experiment)))


@pytest.mark.parametrize("value", ["0.5", "2026-01-25T23:59:00", "a b. C", "it's", ""])
@pytest.mark.parametrize("after", ["", " If not, rerun."])
def test_flags_that_end_a_sentence_stand_alone_with_no_full_stop(value, after):
    lines = pastable(f"If so, add {setting('x.y', 1)} {setting('k', value)}.{after}").splitlines()
    assert lines[0] == "If so, add" and lines[2:] == ([after.strip()] if after else [])
    assert shlex.split(lines[1]) == ["--set", "x.y=1", "--set", f"k={value}"]


def test_a_whole_command_is_left_as_it_is():
    command = "abkit analyze logs --set input.decimal=."
    assert pastable(f"Then run:\n{command}") == f"Then run:\n{command}"
