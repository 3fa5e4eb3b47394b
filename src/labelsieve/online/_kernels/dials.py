"""A single number that is learned by adaptive gradient steps."""

import numpy as np

from labelsieve.compiled import Floats, f32, full, inlined

Dial = Floats  # its value, and the fading sum of its squared gradients


def new_dial() -> Dial:
    return full([0, 1], 2)


@inlined
def turn(dial: Dial, gradient: float, rate: float, least: float, most: float) -> None:
    dial[1] = dial[1] * f32(0.999) + gradient * gradient + f32(1e-3)
    turned = dial[0] + f32(rate) * gradient / np.sqrt(dial[1])
    dial[0] = min(max(turned, f32(least)), f32(most))
