"""Which experiments and variants a vendor's row tells of."""

from collections.abc import Mapping, Sequence

from abkit.names import key
from abkit.quoting import literals
from abkit.schema.vendors.export import Assignments
from abkit.schema.vendors.fields import NOTHING, Fields, first


def read_variants(fields: Fields, experiments: Sequence[str], variants: Sequence[str]) -> None:
    """From the vendor's own fields, and else from those with a usual name.

    On an event about one product, a bare `variant` is the product's colour or size.
    """
    fields.use("experiment", [*experiments, *fields.named("experiment")] or fields.usual("experiment"))
    columns = [*variants, *fields.named("variant")] or fields.usual("variant")
    of_product = f"lower({fields.event}) LIKE '%product%' AND NOT {fields.is_named('product_list_viewed')}"
    readings = [
        f"CASE WHEN NOT coalesce({of_product}, false) THEN {fields.label([name])} END"
        if name in fields.named("variant")
        else fields.label([name])
        for name in columns
    ]
    fields.use("variant", columns, first(readings))
    _read_entities(fields)


def _read_entities(fields: Fields) -> None:
    """A list of objects, each with an experiment and its variant, is so many assignments."""
    pair = [*fields.roles["experiment"], *fields.roles["variant"]]
    cells = [fields.table.columns[name] for name in pair]
    siblings = len({key(name.rpartition(".")[0]) for name in pair}) == 1 and len(fields.roles["variant"]) == 1
    if siblings and [cell.kind for cell in cells] == ["list", "list"]:
        fields.assignments = Assignments(cells[0].sql, cells[1].sql, standing=True)
        fields.readings |= {"experiment": NOTHING, "variant": NOTHING}


def read_flags(fields: Fields, variants: Mapping[str, str], standing: bool) -> None:
    """For a property per experiment. `variants` has SQL for the variant in each."""
    if variants:
        fields.assignments = Assignments(f"[{literals(variants)}]", f"[{', '.join(variants.values())}]", standing)
