"""What the names of experiments, variants and assignment events say about a design."""

from abkit.config.settings import Experiment
from abkit.schema import vocabulary
from abkit.schema.phrases import mentions

_HOLDOUT = "holdout hold_out holdback hold_back"
_EXPOSURE = "exposure exposed expose viewed impression"


def is_holdout(plan: Experiment, experiment: str, control: str) -> bool:
    """The design that is set outranks the names."""
    if plan.design:
        return plan.design == "holdout"
    return mentions(experiment, _HOLDOUT) or mentions(control, _HOLDOUT)


def is_exposure(event: str) -> bool:
    """Whether the name of an assignment event says that the user saw the variant."""
    return mentions(event, _EXPOSURE)


def is_junk_variant(label: str) -> bool:
    """Whether a broken client wrote the label where the variant should be."""
    return vocabulary.is_among(label, vocabulary.JUNK_VARIANTS)
