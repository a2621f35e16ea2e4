"""The phrases that messages share."""

from grindsense.core.errors import counted


def test_a_noun_agrees_with_its_count():
    assert [counted(count, "row") for count in (0, 1, 1200)] == ["0 rows", "1 row", "1,200 rows"]
    assert [counted(count, "row was", "rows were") for count in (1, 2)] == ["1 row was", "2 rows were"]
