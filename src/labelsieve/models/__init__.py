"""Estimators: `RobustClassifier`, C4.5, the CNN, ensembles and tuning, and their files."""
