"""A trained policy for a staged model: deciding today, and explaining itself."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from forehedge.adp.plots import plot_margins
from forehedge.adp.randomness.draws import Floats
from forehedge.adp.resources.base import StagedModel
from forehedge.adp.resources.deciders import Decider
from forehedge.adp.resources.episodes import stated_stock
from forehedge.adp.resources.form import Form
from forehedge.adp.resources.live import Session, period_number
from forehedge.adp.resources.names import spelled
from forehedge.adp.resources.plans import Plan
from forehedge.adp.trained import Settings, TrainedPolicy
from forehedge.arguments import is_iterable, mapping, real_number
from forehedge.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PLOTTED = 8


class StagedPolicy(TrainedPolicy):
    model: StagedModel

    def __init__(self, model: Any, settings: Settings, relax: bool) -> None:
        kind = type(settings.values).__name__
        if not isinstance(model, StagedModel):
            raise InputError(
                f"{kind} values amounts of resources, which a Process does not have. "
                "Use Lookup, Basis or Regressor"
            )
        if model.form.has_own_integers and not relax:
            raise InputError(
                f"{kind} needs a concave value, and integer variables can break that. Make them "
                f"continuous, or learn from the relaxation with values=fh.adp.{kind}(relax=True)"
            )
        super().__init__(model, settings, model.form.sign)
        self.form = model.form

    def decide(
        self,
        stock: Any = None,
        demand: Any = None,
        period: Any = 0,
        *,
        parameters: Mapping[str, float] | None = None,
    ) -> Plan:
        """What to do in `period`.

        Past the horizon, and always in an ongoing model, it uses the values of the same season in
        the middle of the horizon.

        Parameters
        ----------
        stock
            Units on hand, this period's supply included, and `InTransit`. Absent means none.
        demand
            Units wanted, any backlog included. Both may be a dict, or a file or data frame with a
            column for each part of a name and then one of amounts.
        period
            A number, or for a model built from a dated history, a date.
        parameters
            Today's value of each random parameter that a reward, a limit or the values depend on.
        """
        return self._session.decide(stock, demand, period, parameters)

    @cached_property
    def _session(self) -> Session:
        return self.model.session(self)

    def marginal_values(
        self, stock: Any = None, period: Any = 0, *, parameters: Mapping[str, float] | None = None
    ) -> dict[Hashable, float]:
        """By resource, the learned worth of one unit more than `stock` carried out of `period`.

        The default stock is the model's starting one. Any `InTransit` or `Backlog` that a dict of
        stock names is valued too.
        """
        form, post = self.form, self._stock(stock)
        slopes = self.slopes(self._value_period(period), post, mapping("parameters", parameters))
        count = len(form.supplies) or len(post)
        named = stock if isinstance(stock, Mapping) else ()
        return {
            name: float(slopes[entry]) + 0.0
            for entry, name in enumerate(form.entries.names)
            if entry < count or name in named
        }

    def plot_values(
        self,
        resources: Any = None,
        period: Any = 0,
        *,
        stock: Any = None,
        parameters: Mapping[str, float] | None = None,
        most: float | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """The worth of one more unit against the amount, up to `most`, with all else at `stock`.

        By default it shows the eight resources whose first unit is worth most.
        """
        form, base, at = self.form, self._stock(stock), self._value_period(period)
        if resources is None:
            first = self.slopes(at, np.maximum(form.floor, 0), mapping("parameters", parameters))
            entries = np.sort(np.argsort(-np.abs(first), kind="stable")[:_MOST_PLOTTED]).tolist()
        else:
            is_one = resources in form.entries or not is_iterable(resources)
            entries = form.entries.positions([resources] if is_one else list(resources))
        (sizes, are_whole), lines = form.sizes, {}
        span = 1.5 * sizes[entries].max(initial=0) if most is None else real_number("most", most, 0)
        for entry in entries:
            lowest = form.floor[entry] if form.floor[entry] > -np.inf else -sizes[entry]
            amounts = lowest + np.linspace(0, span, 200)
            amounts = np.unique(amounts.round()) if are_whole else amounts
            posts = (np.where(np.arange(len(base)) == entry, each, base) for each in amounts)
            slopes = [
                self.slopes(at, post, mapping("parameters", parameters))[entry] for post in posts
            ]
            lines[spelled(form.entries.names[entry])] = amounts, np.array(slopes)
        return plot_margins(lines, period_number(self.model.calendar, period), ax)

    def _stock(self, stock: Any) -> Floats:
        return self.form.start if stock is None else stated_stock(self.form, stock)

    def _value_period(self, period: Any) -> int:
        number = period_number(self.model.calendar, period)
        return self.form.value_periods[self.form.within_horizon(number)]

    def slopes(self, period: int, post: Floats, parameters: Mapping[str, float]) -> Floats:
        """The learned worth of one more unit of each entry of `post`."""
        raise NotImplementedError

    def decider(self, model: StagedModel) -> Decider:
        if model.form is not self.form and model.shape() != self.model.shape():
            raise InputError(
                f"this policy was trained on {self.model!r}; the model must have the same periods, "
                "resources, lead times and backlogs, in the same order"
            )
        return self.decider_for(model.form)

    def decider_for(self, form: Form) -> Decider:
        raise NotImplementedError
