"""Whole jobs, from files to files. Each is imported alone, from `labelsieve` itself."""
