"""Settings on the command line."""

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abkit.choices import UNANSWERED, override
from abkit.config.file import parse_config, typed_settings
from abkit.config.settings import Config, names


def given_as(*overrides):
    return parse_config(typed_settings(overrides))


def list_settings():
    """Every key of a section that takes a list of names or numbers."""
    info = msgspec.inspect
    for section in info.type_info(Config).fields:
        for field in getattr(section.type, "fields", ()):
            options = getattr(field.type, "types", [field.type])
            lists = [option for option in options if isinstance(option, info.VarTupleType)]
            if lists and not isinstance(lists[0].item_type, info.StructType):
                yield f"{section.name}.{field.name}"


@pytest.mark.parametrize("key", [*list_settings(), "events.purchase", "columns.user_id"])
def test_every_list_takes_commas(key):
    section, name = key.split(".")
    value = msgspec.to_builtins(given_as(f"{key}=3, 5"))[section][name]
    assert [float(item) for item in value] == [3, 5]


def test_guardrails_take_a_list_of_names():
    assert given_as("experiment.guardrails=ctr,conversion").experiment.guardrails == {"ctr": 0, "conversion": 0}


def test_an_unanswered_setting_changes_nothing():
    open_ones = [f"{key}={UNANSWERED}" for key in ("experiment.control", "good.skips", "input.decimal", "events.click")]
    assert given_as(*open_ones) == Config()


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(st.lists(st.text('ab ,"[{1=.#', min_size=1).filter(str.strip), max_size=3))
def test_any_names_survive_the_command_line(values):
    assert [*names(given_as(override("events.click", values, several=True)).events["click"])] == values
    for value in values:
        assert given_as(override("experiment.control", [value])).experiment.control == value
