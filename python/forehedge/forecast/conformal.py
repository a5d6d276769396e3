"""A margin for any forecaster, from its past errors: split conformal prediction."""

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehedge.arguments import flag, number_array
from forehedge.errors import InputError
from forehedge.forecast.result import Forecast, checked_coverage, trust_in
from forehedge.labels import Labels


class Conformal:
    """The least margin that is sure to cover the next error with probability `coverage`.

    That holds for any forecaster and any distribution of errors, if the next case is like the past
    ones (exchangeable with them), and if none of those was used to fit the forecaster.

    Parameters
    ----------
    predicted, actual
        A number for each past case. Or a row for each, as an array, a frame or a list of dicts;
        then the margin covers all of a row's quantities at once.
    relative
        Measure each error as a share of the prediction, or of a row's greatest. That suits errors
        that grow with the prediction.

    Examples
    --------
    >>> past = Conformal(range(1, 20), [2 * n for n in range(1, 20)], coverage=0.9)
    >>> past.forecast(40)
    Forecast(40 ± 18 at 90%, trust 0.75)
    """

    def __init__(
        self, predicted: Any, actual: Any, coverage: float = 0.9, *, relative: bool = False
    ) -> None:
        self.coverage, self.relative = checked_coverage(coverage), flag("relative", relative)
        self._names = _names_in(predicted)
        predictions, outcomes = self._table("predicted", predicted), self._table("actual", actual)
        if predictions.shape != outcomes.shape:
            raise InputError(
                f"predicted has the shape {predictions.shape}, and actual {outcomes.shape}"
            )
        count, self._shape = len(predictions), predictions.shape[1:]
        # Of n + 1 errors that are alike, the last is as likely to take any rank.
        rank = math.ceil((count + 1) * self.coverage - 1e-9)
        if rank > count or not count:
            if self.coverage == 1:
                raise InputError("no number of past cases gives a coverage of 1; try 0.9")
            needed = max(1, math.ceil(self.coverage / (1 - self.coverage) - 1e-9))
            raise InputError(
                f"a coverage of {self.coverage:g} needs {needed:,} past cases, not {count:,}"
            )
        errors = np.abs(outcomes - predictions).reshape(count, -1)
        errors /= self._scales(predictions.reshape(count, -1))
        self.margin = float(np.sort(errors.max(axis=1))[max(rank, 1) - 1])
        """In the units of the prediction, or as a share of it if `relative`."""
        self._mean_error = float(errors.sum(axis=1).mean())

    def __repr__(self) -> str:
        margin = f"{self.margin:.1%}" if self.relative else f"{self.margin:.4g}"
        return f"Conformal(± {margin} at {100 * self.coverage:g}%)"

    def forecast(self, prediction: Any) -> Forecast:
        """A new prediction, shaped like a past one, with its margin and trust."""
        if self._names is not None:
            prediction = self._names.each("the prediction", prediction)
        (row,) = self._table("the prediction", [prediction])
        if row.shape != self._shape:
            raise InputError(
                f"the prediction has the shape {row.shape}, and a past one {self._shape}"
            )
        scale = float(self._scales(row.reshape(1, -1))[0, 0])
        trust = trust_in(float(np.abs(row).sum()), scale * self._mean_error)
        shown: Any = row if row.ndim else float(row)
        if self._names is not None:
            shown = dict(zip(self._names.names, row.tolist(), strict=True))
        return Forecast(shown, scale * self.margin, trust, self.coverage)

    def _table(self, name: str, cases: Any) -> NDArray[np.float64]:
        names = _names_in(cases)
        if names is not None and self._names is not None:
            if hasattr(cases, "columns"):
                order = self._names.each(name, {it: at for at, it in enumerate(names.names)})
                cases = number_array(name, cases)[:, order.astype(np.intp)]
            else:
                cases = [self._names.each(f"{name}[{at}]", row) for at, row in enumerate(cases)]
        table = number_array(name, cases).astype(np.float64)
        if table.ndim not in (1, 2) or 0 in table.shape[1:]:
            raise InputError(f"{name} must have a number, or a row of numbers, for each case")
        wrong = np.argwhere(~np.isfinite(table))
        if len(wrong):
            raise InputError(
                f"{name}{wrong[0].tolist()} is {table[tuple(wrong[0])]}; it must be finite"
            )
        return table

    def _scales(self, predictions: NDArray[np.float64]) -> NDArray[np.float64]:
        if not self.relative:
            return np.ones((len(predictions), 1))
        sizes: NDArray[np.float64] = np.abs(predictions).max(axis=1, keepdims=True)
        if not sizes.all():
            raise InputError("a prediction of 0 has no relative error; use relative=False")
        return sizes


def _names_in(cases: Any) -> Labels | None:
    """The quantities of a frame or of a list of dicts."""
    names: Iterable[Hashable] | None = getattr(cases, "columns", None)
    if isinstance(cases, list | tuple) and cases and isinstance(cases[0], Mapping):
        names = cases[0]
    return None if names is None else Labels(list(names), "quantity")
