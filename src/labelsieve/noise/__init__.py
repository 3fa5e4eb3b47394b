"""Label noise: planting it, and the matrices that describe it."""

from labelsieve.noise._corruption import even_matrix, flip_labels, next_class_matrix

__all__ = ["even_matrix", "flip_labels", "next_class_matrix"]
