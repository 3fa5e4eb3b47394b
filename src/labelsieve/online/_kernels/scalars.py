"""A single number that is learned by gradient ascent, with steps scaled as in RMSProp."""

import numpy as np

from labelsieve.compiled import Floats, f32, full, inlined

Scalar = Floats  # its value, and the fading sum of its squared gradients


def new_scalar() -> Scalar:
    return full([0, 1], 2)


@inlined
def ascend(scalar: Scalar, gradient: float, rate: float, least: float, most: float) -> None:
    scalar[1] = scalar[1] * f32(0.999) + gradient * gradient + f32(1e-3)
    moved = scalar[0] + f32(rate) * gradient / np.sqrt(scalar[1])
    scalar[0] = min(max(moved, f32(least)), f32(most))
