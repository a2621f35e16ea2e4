"""Fitted models as plain arrays. They predict without scikit-learn or torch."""
