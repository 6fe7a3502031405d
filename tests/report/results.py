"""Small results, written by hand, for the tests of what is said about them."""

from abkit.results.analysis import (
    Analysis,
    Decision,
    Definition,
    Experiment,
    Ledger,
    MetricRow,
    Reading,
    Totals,
    Variant,
)


def definition(name="ctr", role="primary", good="up", unit="rate"):
    return Definition(name, name.upper(), f"What {name} is.", unit, good, role, None, None, "")


def row(name="ctr", lift=0.1, variant="b", significant=True):
    """A control of 0.2, and an interval of 2 points of lift on each side."""
    span = (lift - 0.02, lift + 0.02)
    reading = Reading(
        difference=0.2 * lift,
        difference_interval=(0.2 * span[0], 0.2 * span[1]),
        lift=lift,
        lift_interval=span,
        significant=significant,
        control_value=0.2,
        value=0.2 * (1 + lift),
    )
    return MetricRow(
        name=name,
        variant=variant,
        control_value=0.2,
        value=0.2 * (1 + lift),
        control_totals=Totals(100),
        totals=Totals(100),
        lift=lift,
        p_value=0.01,
        reading=reading,
    )


def decision(verdict="ship", variant="b", reason="CTR rose.", **fields):
    return Decision(variant, verdict, reason, **fields)


def experiment(name="ranker", verdict="ship", **fields):
    usual = {
        "control": "a",
        "primary": "ctr",
        "variants": [Variant("a", 100), Variant("b", 100)],
        "definitions": [definition()],
        "metrics": [row()],
        "checks": [],
        "decisions": [decision(verdict)],
    }
    return Experiment(name=name, **usual | fields)


def analysis(*experiments, **fields):
    return Analysis(rows=Ledger(0, 0, 0, 0, {}), experiments=[*experiments], **fields)
