"""Sources of several quantities that move together. `source[name]` is one of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from forehedge.adp.randomness.distributions import pick
from forehedge.adp.randomness.draws import Draws, Floats, Integers
from forehedge.adp.randomness.quantities import Quantity
from forehedge.arguments import flag, float_vector, mapping, real_number
from forehedge.errors import InputError
from forehedge.labels import Labels

if TYPE_CHECKING:
    from forehedge.inference import Network


class Source:
    has_memory = False

    def sample(self, key: Any, draws: Draws) -> Floats:
        raise NotImplementedError


class Column(Quantity):
    def __init__(self, source: Source, key: Any) -> None:
        self.source, self._key = source, key
        self._made_of(is_source=True)
        self.has_memory = source.has_memory

    def sample(self, draws: Draws) -> Floats:
        return self.source.sample(self._key, draws)


class History(Source):
    """Past periods, one a row and oldest first: a file, a data frame or a dict of columns.

    Training draws whole rows, so that what happened together stays together. If the model has a
    `cycle`, row r stands for the periods of the same season as period r. The last `holdout` share
    of the rows is kept from training; `simulate` replays those in order, from a random start.
    """

    def __init__(self, table: Any, holdout: float = 0.25) -> None:
        from forehedge.tables import named_columns

        self._holdout = real_number("holdout", holdout, 0, 0.9)
        self._columns: dict[Hashable, Floats] = {}
        # Models copy and pickle their sources, so the table is read here and only here.
        self._unreadable: dict[Hashable, str] = {}
        if isinstance(table, Mapping):
            self._columns = {key: float_vector(str(key), table[key]).copy() for key in table}
        else:
            found = named_columns(table, "history")
            for heading in found.headings:
                try:
                    self._columns[_plain(heading)] = found.numbers(heading)
                except InputError as cause:
                    self._unreadable[_plain(heading)] = str(cause)
        self._labels = Labels([*self._columns, *self._unreadable], "column")
        lengths = {len(column) for column in self._columns.values()}
        if len(lengths) != 1 or 0 in lengths:
            reason = next(iter(self._unreadable.values()), "all of one length")
            raise InputError(f"a history needs columns of numbers: {reason}")
        self.rows = lengths.pop()

    def __getitem__(self, column: Hashable) -> Quantity:
        key = column if column in self._labels else _plain(column)
        self._labels.position(key)
        if key in self._unreadable:
            raise InputError(self._unreadable[key])
        return Column(self, key)

    def split(self, cycle: int) -> tuple[int, int]:
        """How many rows are trained on, and how many after them are scored: whole cycles."""
        cycles = self.rows // cycle
        later = math.ceil(cycles * self._holdout)
        if cycles <= later:
            raise InputError(
                f"a history of {self.rows} periods is too short: it needs {cycle} to train on"
                + f", and {cycle} more to score on" * (self._holdout > 0)
            )
        return ((cycles - later) * cycle, later * cycle) if later else (self.rows, 0)

    def sample(self, key: Hashable, draws: Draws) -> Floats:
        if self not in draws.shared:
            draws.shared[self] = self._draw_rows(draws)
        return self._columns[key][cast(Integers, draws.shared[self])]

    def _draw_rows(self, draws: Draws) -> Integers:
        cycle = draws.horizon.cycle
        earlier, later = self.split(cycle)
        if later and not draws.batch.is_training:
            first = (draws.uniforms()[:, :1] * (later // cycle)).astype(np.intp) * cycle
            return earlier + (first + draws.periods) % later
        seasons = draws.periods % cycle
        choices = (earlier - seasons + cycle - 1) // cycle
        shares = draws.uniforms(lambda: np.full(choices[0], 1 / choices[0]))
        return seasons + (shares * choices).astype(np.intp) * cycle


def _plain(heading: Hashable) -> Hashable:
    return " ".join(heading.replace("_", " ").lower().split()) if type(heading) is str else heading


class Sampler(Source):
    """Your own generator: `draw(rng, periods)` returns a dict with a list of numbers by name.

    All its randomness should come from `rng`, a numpy `Generator`. Say `independent=True` if the
    periods of a path do not depend on one another, which `Cuts` needs.
    """

    def __init__(
        self,
        draw: Callable[[np.random.Generator, int], Mapping[Any, Any]],
        independent: bool = False,
    ) -> None:
        if not callable(draw):
            raise InputError(f"a Sampler needs a function of (rng, periods), not {draw!r:.40}")
        self._draw, self.has_memory = draw, not flag("independent", independent)

    def __getitem__(self, name: Hashable) -> Quantity:
        return Column(self, name)

    def sample(self, key: Hashable, draws: Draws) -> Floats:
        periods = draws.horizon.periods
        if self not in draws.shared:
            draws.shared[self] = [self._draw(rng, periods) for rng in draws.generators()]
        table = np.empty((draws.size, periods))
        for row, path in zip(table, cast(list[Any], draws.shared[self]), strict=True):
            if not hasattr(path, "keys") or key not in path:
                raise InputError(f"the sampler must return a dict that has {key!r}")
            numbers = float_vector(f"the sampler's {key!r}", path[key])
            if len(numbers) != periods:
                raise InputError(f"the sampler's {key!r} has {len(numbers)} numbers, not {periods}")
            row[:] = numbers
        return table[:, draws.periods]


class FromNetwork(Source):
    """A Bayesian or Markov network, drawn afresh in each period from its exact posterior.

    `forecast["Demand"]` reads the names of that variable's states as numbers. If they are words,
    `numbers` says what they stand for: `{"Demand": {"low": 2, "high": 9}}`.
    """

    def __init__(
        self,
        network: Network,
        evidence: Mapping[str, Any] | None = None,
        numbers: Mapping[str, Mapping[str, float]] | None = None,
    ) -> None:
        if not hasattr(network, "query"):
            raise InputError(
                f"FromNetwork needs a network from fh.read_network, not {network!r:.40}"
            )
        self._network, self._evidence = network, dict(mapping("evidence", evidence))
        self._numbers = dict(mapping("numbers", numbers))

    def __getitem__(self, variable: str) -> Quantity:
        if variable in self._evidence:
            raise InputError(f"{variable} is in the evidence, so it is not random")
        states = list(self._network.states(variable))
        if variable in self._numbers:
            values = Labels(states, "state").each(f"numbers[{variable!r}]", self._numbers[variable])
            return Column(self, (variable, values.astype(np.float64)))
        try:
            return Column(self, (variable, np.array(states, np.float64)))
        except ValueError:
            raise InputError(
                f"the states of {variable} are not numbers; say what they stand for, as in "
                f"numbers={{{variable!r}: {{{states[0]!r}: 1, …}}}}"
            ) from None

    def sample(self, key: tuple[str, Floats], draws: Draws) -> Floats:
        variable, values = key
        drawn = cast(dict[str, Integers], draws.shared.setdefault(self, {}))
        if variable not in drawn:
            drawn[variable] = self._draw_given(variable, drawn, draws)
        return values[drawn[variable]]

    def _draw_given(self, variable: str, drawn: dict[str, Integers], draws: Draws) -> Integers:
        """The chain rule: one query for each combination of the variables drawn before."""
        shares = draws.uniforms(lambda: None if drawn else self._chances(variable, {}))
        earlier = np.stack([np.zeros(shares.shape, np.intp), *drawn.values()], axis=-1)
        cases, case_of = np.unique(earlier.reshape(shares.size, -1), axis=0, return_inverse=True)
        members = np.split(case_of.ravel().argsort(), np.bincount(case_of.ravel()).cumsum())
        states = np.empty(shares.size, np.intp)
        for case, places in zip(cases[:, 1:].tolist(), members, strict=False):
            given = {n: self._network.states(n)[at] for n, at in zip(drawn, case, strict=True)}
            states[places] = pick(self._chances(variable, given), shares.ravel()[places])
        return states.reshape(shares.shape)

    def _chances(self, variable: str, given: Mapping[str, Any]) -> Floats:
        posterior = self._network.query([variable], {**self._evidence, **given}, method="exact")
        return np.array(list(posterior[variable].values()))
