import numpy as np
import pytest

from grindsense.algorithms.gp.search import CHOICES, choose_gp

rng = np.random.default_rng(0)


def test_a_length_for_each_column_wins_when_one_column_matters():
    x = rng.normal(size=(160, 6))
    assert choose_gp(x, np.sin(3 * x[:, 0]) + 0.05 * rng.normal(size=160), np.arange(160) % 8).ard


def test_a_quadratic_basis_wins_when_groups_lie_apart_on_a_parabola():
    x = np.column_stack([np.linspace(-3, 3, 80), rng.normal(size=(80, 4))])
    y = (x**2).sum(axis=1) + 0.01 * rng.normal(size=80)
    assert choose_gp(x, y, np.arange(80) // 20).basis == "quadratic"


@pytest.mark.parametrize("rows", [1, 4, 9])
def test_a_few_rows_of_one_group_still_get_a_choice(rows):
    assert len(CHOICES) == 30
    assert choose_gp(rng.normal(size=(rows, 12)), rng.normal(size=rows), np.zeros(rows, int)) in CHOICES
