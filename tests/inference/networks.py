"""Networks for the tests: random ones with zeros, and a few by formula."""

import gzip
import math
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

from forehedge.inference import Network
from forehedge.reference import inference as reference

EXAMPLES = Path(__file__).parents[2] / "examples"


@dataclass
class Case:
    sizes: list
    factors: list
    """Pairs of a scope and an array. In a Bayesian network, one for each variable in order."""
    bayesian: bool
    evidence: dict

    def network(self):
        states = dict(enumerate(self.sizes))
        if not self.bayesian:
            return Network.markov(states, self.factors)
        tables = {scope[-1]: values for scope, values in self.factors}
        return Network(states, tables, {scope[-1]: scope[:-1] for scope, _ in self.factors})

    def exact_factors(self, do=()):
        """For the reference, with the evidence and without the tables of the variables in `do`."""
        kept = [(scope, values) for scope, values in self.factors if not do or scope[-1] not in do]
        soft = [([v], np.array(x)) for v, x in self.evidence.items() if isinstance(x, list)]
        hard = {v: x for v, x in self.evidence.items() if not isinstance(x, list)}
        tables = [
            (tuple(scope), {at: Fraction(float(x)) for at, x in np.ndenumerate(values)})
            for scope, values in kept + soft
        ]
        return tables + reference.observing(self.sizes, {**hard, **dict(do)})

    def weights(self, targets, do=()):
        order = [v for v in reversed(range(len(self.sizes))) if v not in targets]
        return reference.eliminate(self.sizes, self.exact_factors(do), targets, order)

    def marginal(self, variable, do=()):
        weights = self.weights([variable], do).values()
        return [float(weight / sum(weights)) for weight in weights]


def log(number):
    fraction = Fraction(number)
    return math.log(fraction.numerator) - math.log(fraction.denominator)


@st.composite
def cases(draw, most=6, bayesian=None, soft=True, extreme=False):
    """With `extreme`, entries span so many powers of ten that no one scale holds a product."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    count = most + 1 - draw(st.integers(1, most))
    sizes = random.choice([1, 2, 2, 2, 3, 3, 4], count).tolist()
    bayesian = draw(st.booleans()) if bayesian is None else bayesian
    zeros = draw(st.sampled_from([0.15, 0.0, 0.4]))

    def table(scope):
        shape = [sizes[variable] for variable in scope]
        values = np.array((random.random(shape) + 0.01) * (random.random(shape) >= zeros))
        return values * 10.0 ** random.integers(-300, 300, shape) if extreme else values

    def some(limit, most_chosen):
        return random.permutation(limit)[: random.integers(0, most_chosen + 1)].tolist()

    if bayesian:
        factors = [(scope, table(scope)) for scope in ([*some(v, 3), v] for v in range(count))]
        for _, values in factors:
            values[..., 0] += values.sum(axis=-1) == 0
            values /= values.sum(axis=-1, keepdims=True)
    else:
        factors = [(scope, table(scope)) for scope in (some(count, 3) for _ in range(count + 3))]
    evidence = {
        v: table([v]).tolist() if soft and random.random() < 0.3 else int(random.integers(sizes[v]))
        for v in some(count, 3)
    }
    return Case(sizes, factors, bayesian, evidence)


def pairwise(count, pairs, strength, seed, size=2):
    random = np.random.default_rng(seed)
    factors = [([v], np.exp(random.normal(size=size) / 2)) for v in range(count)]
    factors += [(list(pair), np.exp(strength * random.normal(size=(size, size)))) for pair in pairs]
    return Case([size] * count, factors, False, {})


def grid(side, strength=1.0, seed=0, size=2):
    across = [(v, v + 1) for v in range(side * side) if (v + 1) % side]
    down = [(v, v + side) for v in range(side * side - side)]
    return pairwise(side * side, across + down, strength, seed, size)


def clique(count, strength=0.3, seed=0):
    return pairwise(count, combinations(range(count), 2), strength, seed)


def with_zeros(case):
    """Forbids one pair of states in every fifth table of two variables."""
    for _, values in case.factors[::5]:
        if values.ndim == 2:
            values[0, 0] = 0
    return case


def naive_bayes(likelihoods):
    """An even class, and for each pair a feature that is "on" with these chances in each class."""
    tables = {f"f{i}": [[a, 1 - a], [b, 1 - b]] for i, (a, b) in enumerate(likelihoods)}
    states = {"class": ["a", "b"], **{name: ["on", "off"] for name in tables}}
    network = Network(states, {"class": [0.5, 0.5], **tables}, dict.fromkeys(tables, "class"))
    return network, dict.fromkeys(tables, "on")


def uai_marginals(path):
    numbers = iter(gzip.decompress(path.read_bytes()).split()[2:])
    return [[float(next(numbers)) for _ in range(int(size))] for size in numbers]
