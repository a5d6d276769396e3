"""What the two scheduling problems share: their jobs, given or drawn."""

from __future__ import annotations

import json
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from forehedge.arguments import MAX_SIDE, whole_number
from forehedge.online.amounts import Floats, named_amounts
from forehedge.online.distributions import Distribution, checked
from forehedge.online.native import Draw, Native, NativeRule, indices
from forehedge.online.noise import Noise
from forehedge.online.policies import is_shuffled
from forehedge.online.scheduling.session import Setting
from forehedge.protocol import Guarantee

if TYPE_CHECKING:
    from forehedge._core.online import _Numbers


class Jobs(Native):
    _maximize = False
    setting: Setting
    _source: _Numbers
    _known_error: float | None = None

    def _give(
        self, sizes: Any, machines: int, prediction: Any, order: str, noise: Noise | float | None
    ) -> Floats:
        given, labels = named_amounts("sizes", sizes, "job")
        self.setting = Setting(machines, labels, prediction)
        self._source = given, is_shuffled(order)
        self._set_noise(noise, is_shuffled(order))
        if self.setting.prediction is not None and self.noise is None:
            self._known_error = self._error(given, self.setting.prediction)
        return given

    def _draw(
        self, jobs: int, machines: int, sizes: Distribution | None, noise: Noise | float | None
    ) -> None:
        sizes = Distribution.exponential() if sizes is None else checked("sizes", sizes)
        self.setting = Setting(machines, whole_number("jobs", jobs, 1, MAX_SIDE))
        self._source = len(self.setting.labels), json.dumps(sizes._spec())
        self._set_noise(noise, is_random=True)

    def _error(self, sizes: Floats, predictions: Floats) -> float | None:
        """The error that the rules' guarantees take, or None if it is infinite."""
        raise NotImplementedError

    def _guarantee(self, rule: NativeRule) -> Guarantee | None:
        return rule.guarantee(self.setting, self._known_error)

    def _likeness(self) -> tuple[Hashable, float]:
        size, error = (self.setting.machines, len(self.setting.labels)), self._known_error
        return (size, self._is_oracle, error is None), error or 0.0

    def _drawn_prediction(self, draw: Draw) -> Floats | None:
        return draw["prediction"] if self._has_prediction else None

    def _drawn_setting(self, draw: Draw, prediction: Floats | None) -> Setting:
        names = [self.setting.jobs[item] for item in indices(draw, "items")]
        return Setting(self.setting.machines, names, prediction)
