"""Training: examples, folds, blending, calibration and scores."""
