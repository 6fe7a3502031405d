"""No message holds any part of a password."""

import pytest

import abkit
from abkit.urls import scrubbed, without_secrets
from tests.support import refusal

ADDRESSES = [
    "postgresql://me:hunter2@127.0.0.1/db",
    "postgresql://me:hunter2\\sword'\"fish@127.0.0.1/db",
    "postgresql://me:hunter2&key=swordfish@127.0.0.1/db",
    "postgresql://127.0.0.1/db?password=hunter2&swordfish",
    "postgresql://127.0.0.1/db?password=hunter2&sword=fish&sslmode=require",
    "postgresql://127.0.0.1:5432/db?password=hunter2@swordfish",
    "host=127.0.0.1 Password=hunter2&swordfish",
]


def has_no_secret(text):
    return not any(piece in text.replace("assword", "") for piece in ("hunter2", "sword", "fish"))


@pytest.mark.parametrize("address", ADDRESSES)
def test_an_address_is_shown_without_its_password(address):
    assert has_no_secret(without_secrets(address)) and has_no_secret(scrubbed(f"cannot use {address}", address))


def test_a_driver_cannot_repeat_the_part_after_an_ampersand():
    assert has_no_secret(scrubbed('invalid URI query parameter: "swordfish"', ADDRESSES[3]))


def test_the_other_parameters_stay():
    assert without_secrets(ADDRESSES[4]) == "postgresql://127.0.0.1/db?password=...&sslmode=require"


@pytest.mark.parametrize("address", ADDRESSES)
@pytest.mark.parametrize("words", ["", "report result.json", "analyze --engine", "plan --users", "meta"])
def test_a_usage_error_does_not_repeat_a_password(words, address):
    assert has_no_secret(refusal(*words.split(), address))


def test_a_function_that_takes_no_address_does_not_repeat_its_password():
    with pytest.raises(abkit.InputError) as caught:
        abkit.meta(ADDRESSES[0])
    assert has_no_secret(str(caught.value))
