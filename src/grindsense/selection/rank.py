"""Scores for how much each feature says about a number. Each takes (x, y, seed), and higher is better."""

from grindsense.selection.binned import f_test, mutual_information
from grindsense.selection.lasso_path import lasso
from grindsense.selection.relief import rrelieff

__all__ = ["f_test", "lasso", "mutual_information", "rrelieff"]
