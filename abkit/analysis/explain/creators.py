"""Which creators gain and lose exposure, by their size."""

from abkit.analysis.effects.estimates import guarded_fields
from abkit.analysis.effects.variant_pairs import pairs_of
from abkit.model.summary import Summary
from abkit.results.analysis import CreatorBand


def creator_bands(summary: Summary) -> list[CreatorBand]:
    """The bands share alpha equally, so that each interval agrees with its adjusted p-value."""
    rows = []
    for variant in summary.design.treatments:
        pairs = {band.label: pairs_of(summary, band)[variant] for band in summary.parts.creators}
        shown = {label: pair for label, pair in pairs.items() if any(arm.value for arm in pair)}
        for label, pair in shown.items():
            fields = guarded_fields(*pair, summary.design.alpha / len(shown))
            if fields.get("p_value") is not None:
                fields["adjusted_p_value"] = min(1.0, fields["p_value"] * len(shown))
            rows.append(CreatorBand(band=label, variant=variant, **fields))
    return rows
