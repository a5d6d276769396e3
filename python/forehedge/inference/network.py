"""A network, and the questions that can be put to it."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Mapping
from math import inf
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
from numpy.typing import NDArray

from forehedge._core import inference as core
from forehedge.arguments import (
    flag,
    limit_or_none,
    mapping,
    one_of,
    real_number,
    seed_or_fresh,
    whole_number,
)
from forehedge.errors import InputError, LimitError
from forehedge.inference import building, fitting
from forehedge.inference.anytime import Method, Refinement, Until
from forehedge.inference.encoding import Missing
from forehedge.inference.frames import FrameKind, frame_of_draws
from forehedge.inference.names import Evidence, Names
from forehedge.inference.posterior import Posterior
from forehedge.inference.resources import resources
from forehedge.inference.results import Explanation, Joint, Plan
from forehedge.inference.rows import Impossible, Scorer
from forehedge.inference.writing import write_network

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Memory = float | str | None


class Network:
    """A discrete Bayesian network, or with `Network.markov` a Markov network. It never changes.

    `states` gives each variable its states, or their number. `tables` gives each an array with an
    axis for each of its `parents`, in order, and a last axis for itself. Rows must sum to 1 within
    0.02, unless `normalize` says that they are weights.

    >>> net = Network(
    ...     states={"rain": ["yes", "no"], "grass": ["wet", "dry"]},
    ...     tables={"rain": [0.2, 0.8], "grass": [[0.9, 0.1], [0.1, 0.9]]},
    ...     parents={"grass": ["rain"]},
    ... )
    >>> round(net.query("rain", {"grass": "wet"})["rain"]["yes"], 4)
    0.6923

    Every question takes `memory_limit`, in bytes or like "2GB", which defaults to half of what the
    process may use, and `threads`, which defaults to all cores. A question that is expected to take
    over ten minutes is refused, unless `time_limit` allows it.
    """

    def __init__(
        self,
        states: building.States,
        tables: Mapping[Any, Any],
        parents: Mapping[Any, Any] | None = None,
        *,
        normalize: bool = False,
    ) -> None:
        self._names = building.names_of(states)
        factors = building.families(self._names, tables, mapping("parents", parents))
        self._core = building.build(
            self._names, factors, bayesian=True, normalize=flag("normalize", normalize)
        )

    @classmethod
    def _of(cls, network: core.Network, names: Names) -> Network:
        self = cls.__new__(cls)
        self._core, self._names = network, names
        return self

    @classmethod
    def _built(cls, states: building.States, factors: building.Factors, bayesian: bool) -> Network:
        names = building.names_of(states)
        return cls._of(building.build(names, factors, bayesian=bayesian, normalize=False), names)

    @classmethod
    def markov(
        cls, states: building.States, factors: building.Factors | Mapping[Any, Any]
    ) -> Network:
        """The product of `factors`: pairs of variables and an array with an axis for each."""
        return cls._built(
            states, factors.items() if isinstance(factors, Mapping) else factors, False
        )

    @classmethod
    def from_pgmpy(cls, model: Any) -> Network:
        """A copy of a discrete Bayesian or Markov network of pgmpy."""
        return cls._built(*building.from_pgmpy(model))

    @classmethod
    def from_pyagrum(cls, model: Any) -> Network:
        """A copy of a `BayesNet` or a `MarkovRandomField` of pyAgrum."""
        return cls._built(*building.from_pyagrum(model))

    @classmethod
    def fit(
        cls,
        frame: Any,
        edges: Iterable[tuple[Any, Any]],
        *,
        states: building.States | None = None,
        prior: float = 1.0,
        missing: Missing = None,
        iterations: int = 500,
        tolerance: float = 1e-6,
        seed: int = 0,
        memory_limit: Memory = None,
        threads: int | None = None,
    ) -> Network:
        """Learn the tables for these (parent, child) `edges` from the rows of `frame`.

        The variables are those in `edges` or `states`; with no edges, all columns. `prior` is added
        to the count of every entry. With missing cells, or a variable in `states` that has no
        column, EM runs until the mean log-likelihood of a row moves by less than `tolerance`.
        `seed` sets where hidden variables start.
        """
        settings = fitting.Settings(
            real_number("prior", prior, 0),
            whole_number("iterations", iterations, 1),
            real_number("tolerance", tolerance, 0),
            seed_or_fresh(seed),
            resources(memory_limit, None, threads),
        )
        return cls._of(*fitting.fit(frame, edges, mapping("states", states), missing, settings))

    def __reduce__(self) -> tuple[Any, ...]:
        states = {name: self._names.states(v) for v, name in enumerate(self._names.variables.names)}
        return Network._built, (states, self.factors, self.is_bayesian)

    def __repr__(self) -> str:
        kind = "Bayesian" if self.is_bayesian else "Markov"
        return f"<{kind} network of {len(self._names.sizes):,} variables>"

    @property
    def is_bayesian(self) -> bool:
        return self._core.is_bayesian()

    @property
    def variables(self) -> list[Any]:
        return list(self._names.variables.names)

    def states(self, name: Hashable) -> list[Any]:
        return list(self._names.states(self._names.variable(name)))

    def parents(self, name: Hashable) -> list[Any]:
        return self._factor(self._own_table(name))[0][:-1]

    def table(self, name: Hashable) -> NDArray[np.float64]:
        """A copy of the variable's table: an axis for each parent, then its own."""
        return self._factor(self._own_table(name))[1]

    @property
    def factors(self) -> list[tuple[list[Any], NDArray[np.float64]]]:
        """A copy of each table, with the variables of its axes."""
        return [self._factor(index) for index in range(len(self._core.scopes()))]

    def _own_table(self, name: Hashable) -> int:
        if not self.is_bayesian:
            raise InputError("in a Markov network no table belongs to one variable; see factors")
        return self._names.variable(name)

    def _factor(self, index: int) -> tuple[list[Any], NDArray[np.float64]]:
        scope, values = self._core.factor(index)
        return self._names.named(scope), values.reshape([self._names.sizes[v] for v in scope])

    def query(
        self,
        targets: Any = None,
        evidence: Evidence | None = None,
        method: Method = "auto",
        *,
        do: Evidence | None = None,
        time_limit: float | None = None,
        work_limit: float | None = None,
        memory_limit: Memory = None,
        tolerance: float | None = None,
        target_error: float | None = None,
        seed: int | None = None,
        threads: int | None = None,
    ) -> Posterior:
        """The distribution of one target, of each of several, or of every unobserved variable.

        `evidence` maps a variable to its state, or to a likelihood: a weight for each state, as a
        list or a dict. `do` sets variables to states and cuts them off from their causes.

        The answer is exact unless a limit stops it first, or `method` is "gibbs" or "loopy".
        `time_limit` is in seconds. `work_limit` is about nanoseconds of one core, but counted, so
        that with a `seed` the result is repeatable. `tolerance` stops once all certain bounds are
        that narrow, and `target_error` once the estimated error is that small.
        """
        names = self._names
        wanted = None if targets is None else names.several(targets)
        given = names.given(evidence, do)
        if type(method) is not str:
            one_of("method", method, get_args(Method))
        is_unlimited = work_limit is tolerance is target_error is None and (
            time_limit is None or limit_or_none("time_limit", time_limit) == inf
        )
        if (is_unlimited and method == "auto") or method == "exact":
            if work_limit is not None:
                raise InputError("the exact method takes no work_limit; use method auto")
            allowed = resources(memory_limit, time_limit, threads)
            marginals, log_evidence = self._core.marginals(wanted, given, allowed)
            return Posterior(names, wanted, given, marginals, log_evidence)
        until = Until(time_limit, work_limit, tolerance, target_error)
        settings = method, until, seed, memory_limit, threads
        return Refinement(self._core, names, wanted, given, *settings, must_end=True)._run(until)

    def refine(
        self,
        targets: Any = None,
        evidence: Evidence | None = None,
        method: Method = "auto",
        *,
        do: Evidence | None = None,
        time_limit: float | None = None,
        work_limit: float | None = None,
        memory_limit: Memory = None,
        tolerance: float | None = None,
        target_error: float | None = None,
        seed: int | None = None,
        threads: int | None = None,
    ) -> Refinement:
        """The same query as an iterator of better and better answers, up to the exact one.

        The limits end the iteration. Time spent between answers does not count.
        """
        wanted = None if targets is None else self._names.several(targets)
        until = Until(time_limit, work_limit, tolerance, target_error)
        settings = self._names.given(evidence, do), method, until, seed, memory_limit, threads
        return Refinement(self._core, self._names, wanted, *settings)

    def joint(
        self,
        targets: Any,
        evidence: Evidence | None = None,
        *,
        do: Evidence | None = None,
        time_limit: float | None = None,
        memory_limit: Memory = None,
        threads: int | None = None,
    ) -> Joint:
        """The exact joint distribution of `targets`."""
        names, allowed = self._names, resources(memory_limit, time_limit, threads)
        wanted = names.several(targets)
        if len(wanted) > core.MAX_SCOPE:
            raise LimitError(f"a joint distribution may have at most {core.MAX_SCOPE} variables")
        values, log_evidence = self._core.joint(wanted, names.given(evidence, do), allowed)
        states = dict(zip(names.named(wanted), map(names.states, wanted), strict=True))
        return Joint(states, values.reshape([names.sizes[v] for v in wanted]), log_evidence)

    def plan(
        self,
        targets: Any = None,
        evidence: Evidence | None = None,
        *,
        do: Evidence | None = None,
        joint: bool = False,
        memory_limit: Memory = None,
        threads: int | None = None,
    ) -> Plan:
        """What the exact answer would take, without computing it. A query reuses the plan."""
        wanted = None if targets is None else self._names.several(targets)
        given, allowed = self._names.given(evidence, do), resources(memory_limit, None, threads)
        outline = self._core.outline(wanted, flag("joint", joint), given, allowed)
        return Plan._of(outline, self._names.variables.names)

    def most_likely(
        self,
        evidence: Evidence | None = None,
        targets: Any = None,
        *,
        do: Evidence | None = None,
        time_limit: float | None = None,
        memory_limit: Memory = None,
        threads: int | None = None,
    ) -> Explanation:
        """The most likely joint states of every unobserved variable.

        With `targets`, of those alone, the others being summed out (marginal MAP).
        """
        names, allowed = self._names, resources(memory_limit, time_limit, threads)
        given = names.given(evidence, do)
        unobserved = set(range(len(names.sizes))) - dict(given.fixed()).keys()
        wanted = sorted(unobserved) if targets is None else names.several(targets)
        codes, log_probability = self._core.explain(wanted, given, allowed)
        states = (names.states(v)[code] for v, code in zip(wanted, codes, strict=True))
        explanation = Explanation(zip(names.named(wanted), states, strict=True))
        explanation.log_probability = log_probability
        return explanation

    def sample(
        self,
        n: int,
        evidence: Evidence | None = None,
        *,
        do: Evidence | None = None,
        seed: int | None = None,
        frame: FrameKind | None = None,
        time_limit: float | None = None,
        memory_limit: Memory = None,
        threads: int | None = None,
    ) -> Any:
        """`n` independent draws from the exact posterior, with a column for each variable.

        `frame` is "pandas", "polars" or "dict"; by default pandas, or a dict of arrays where pandas
        is not installed. Both of those have the seed in `attrs["seed"]`.
        """
        if frame is not None:
            one_of("frame", frame, get_args(FrameKind))
        names, allowed = self._names, resources(memory_limit, time_limit, threads)
        n, seed = whole_number("n", n), seed_or_fresh(seed)
        states = self._core.sample(n, seed, names.given(evidence, do), allowed)
        return frame_of_draws(names, states.reshape(len(names.sizes), n), seed, frame)

    def predict_proba(
        self,
        frame: Any,
        target: Hashable,
        *,
        missing: Missing = None,
        impossible: Impossible = "raise",
        time_limit: float | None = None,
        memory_limit: Memory = None,
        threads: int | None = None,
    ) -> NDArray[np.float64]:
        """For each row, the probability of each state of `target` given the row's other cells.

        A missing cell is unobserved. If a column has a state such as "NA", which a reader may have
        turned into missing cells, `missing` must say whether they are "unobserved" or that "state".
        A row of probability zero raises an error, or with `impossible="nan"` gives NaN.
        """
        allowed = resources(memory_limit, time_limit, threads)
        scorer = Scorer(self._core, self._names, [target], allowed)
        return scorer.of_frame(frame, missing, impossible)

    def log_likelihood(
        self,
        frame: Any,
        *,
        missing: Missing = None,
        impossible: Impossible = "raise",
        time_limit: float | None = None,
        memory_limit: Memory = None,
        threads: int | None = None,
    ) -> NDArray[np.float64]:
        """For each row, the natural logarithm of the probability of its cells.

        `missing` and `impossible` are as for `predict_proba`.
        """
        scorer = Scorer(self._core, self._names, [], resources(memory_limit, time_limit, threads))
        return scorer.of_frame(frame, missing, impossible)[:, 0]

    def plot(self, posterior: Posterior | None = None, variables: Any = None) -> Figure:
        """Draw the network, or these `variables` of it, with bars for `posterior` or the prior."""
        from forehedge.inference.picture import draw

        shown = self._names.several(self.variables if variables is None else variables)
        if not isinstance(posterior, Posterior | None):
            raise InputError(f"posterior must be the result of a query, not {posterior!r:.40}")
        return draw(self, shown, posterior)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .bif, .xmlbif, .net, .xdsl or .uai file, gzipped if the name ends in .gz.

        UAI files keep no names, and the others hold names as text.
        """
        write_network(self._core, path)
