"""Scores of models on the true labels, from a few checks of a noisy test set."""
