from abkit.report.tables import table_rows
from tests.report.results import analysis, experiment, row


def test_scorecard_has_each_number_under_its_heading():
    header, cells = table_rows(analysis(experiment(metrics=[row(lift=0.5)])), "scorecard")
    named = dict(zip(header, cells, strict=True))
    assert [named[name] for name in ("lift", "lift_low", "lift_high")] == [0.5, 0.48, 0.52]
    assert [named[name] for name in ("reading", "role", "verdict")] == ["better", "primary", "Ship"]
    assert (named["unadjusted_control_value"], named["unadjusted_lift"]) == (0.2, 0.5)


def test_numbers_of_an_invalid_experiment_are_not_called_better():
    header, cells = table_rows(analysis(experiment(verdict="invalid")), "scorecard")
    assert cells[header.index("reading")] == "unjudged"
