import pytest

from abkit.report import cells


@pytest.mark.parametrize("text", ["−1.5%", "$1,200", "+2.0% to +22.7%", "+0.50 pp", "<0.0001", "over 99%", "n/a"])
def test_every_way_of_writing_a_number_is_aligned_as_one(text):
    assert cells.is_number(text)


@pytest.mark.parametrize("text", ["2026-01-05", "ndcg@10", "3 of 4", ""])
def test_text_with_digits_is_no_number(text):
    assert not cells.is_number(text)


def test_number_pastes_with_a_plain_minus():
    assert cells.cell("−1.5%") == '<td class="number">-1.5%</td>'


def test_text_does_not_become_markup_or_a_formula():
    assert cells.cell("<b>") == "<td>&lt;b&gt;</td>"
    assert cells.unbroken("=A1") == "\u2060=A1"
