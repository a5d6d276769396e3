"""Ways in which a prediction is wrong."""

from dataclasses import dataclass
from typing import Literal

from forehedge._core.online import NoiseModel
from forehedge.arguments import real_number


@dataclass(frozen=True)
class Noise:
    """An independent error on each predicted number, drawn anew in every trial.

    The error is e = `bias` + `scale` · z. With the kinds "normal" (z standard normal) and
    "uniform" (z from −1 to 1), e times the problem's unit is added, and the result is cut off at 0.
    Each problem's `noise` argument names that unit. With "lognormal" the prediction is multiplied
    by exp(e).

    Wherever a `Noise` is taken, a plain number stands for `Noise(number)`.
    """

    scale: float
    kind: Literal["normal", "uniform", "lognormal"] = "normal"
    bias: float = 0.0

    def __post_init__(self) -> None:
        self.model()

    def model(self) -> NoiseModel:
        return NoiseModel(
            str(self.kind), real_number("noise", self.scale), real_number("bias", self.bias)
        )


def as_noise(noise: Noise | float | None) -> Noise | None:
    return noise if noise is None or isinstance(noise, Noise) else Noise(noise)
