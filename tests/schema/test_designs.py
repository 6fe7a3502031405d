"""What names say about a design."""

import pytest

from abkit.config.settings import Experiment
from abkit.schema.designs import is_exposure, is_holdout, is_junk_variant


@pytest.mark.parametrize("name", ["holdout", "Q3 Hold-Out", "globalHoldback", "holdout2026", "holdouts", "hold_back"])
def test_experiment_or_control_with_the_word_is_a_holdout(name):
    assert is_holdout(Experiment(), name, "control")
    assert is_holdout(Experiment(), "ranker", name)


@pytest.mark.parametrize("name", ["threshold_backoff", "household_outreach", "threshold_out", "hold_outliers"])
def test_letters_within_other_words_make_no_holdout(name):
    assert not is_holdout(Experiment(), name, name)


def test_design_that_is_set_outranks_the_names():
    assert is_holdout(Experiment(design="holdout"), "ranker", "control")
    assert not is_holdout(Experiment(design="switchback"), "holdout", "holdout")


def test_exposures_are_named_by_whole_words():
    assert all(map(is_exposure, ["$exposure", "Experiment Viewed", "exposures", "experience_impression"]))
    assert not any(map(is_exposure, ["assignment", "previewed", "expo_signup", "exposition"]))


def test_junk_is_a_whole_label():
    assert is_junk_variant("[object Object]") and is_junk_variant("Undefined")
    assert not is_junk_variant("error_banner")
