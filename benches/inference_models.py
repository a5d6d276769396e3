"""The public networks that the inference benchmarks use, and some made by formula."""

import gzip
import json
from itertools import combinations
from pathlib import Path

import numpy as np

import forehedge as fh
from forehedge.inference import Network
from harness import data_folder


def bnlearn_file(name: str) -> Path:
    return data_folder() / "networks" / "bnlearn" / f"{name}.bif.gz"


def bnlearn_names() -> list[str]:
    """By number of variables."""
    names = [path.name.split(".")[0] for path in bnlearn_file("").parent.glob("*.bif.gz")]
    return sorted(
        names, key=lambda name: (len(fh.read_network(bnlearn_file(name)).variables), name)
    )


def bnlearn_cases(name: str) -> dict[str, dict]:
    content = (data_folder() / "networks" / "answers" / f"{name}.json.gz").read_bytes()
    return {case["name"]: case for case in json.loads(gzip.decompress(content))["cases"]}


def uai_names() -> list[str]:
    folder = data_folder() / "networks" / "uai"
    return sorted(path.name.split(".")[0] for path in folder.glob("*.uai.gz"))


def uai_model(name: str) -> tuple[Network, dict[int, int], list[np.ndarray]]:
    """The network, its evidence and its published marginals."""
    stem = data_folder() / "networks" / "uai" / name
    numbers = iter(gzip.decompress(Path(f"{stem}.uai.MAR.gz").read_bytes()).split()[2:])
    marginals = [np.array([float(next(numbers)) for _ in range(int(size))]) for size in numbers]
    evidence = fh.inference.read_evidence(f"{stem}.uai.evid.gz")
    return fh.read_network(f"{stem}.uai.gz"), evidence, marginals


def pairwise(count: int, pairs: list[tuple[int, int]], strength: float, seed: int) -> Network:
    """A spin glass: binary variables that attract or repel in pairs."""
    random = np.random.default_rng(seed)
    signs = np.array([1.0, -1.0])
    factors = [([v], np.exp(signs * random.uniform(-1, 1))) for v in range(count)]
    for pair in pairs:
        factors.append((pair, np.exp(np.outer(signs, signs) * strength * random.uniform(-1, 1))))
    return Network.markov(dict.fromkeys(range(count), 2), factors)


def grid(side: int, strength: float, seed: int = 0) -> Network:
    across = [(v, v + 1) for v in range(side * side) if (v + 1) % side]
    down = [(v, v + side) for v in range(side * side - side)]
    return pairwise(side * side, across + down, strength, seed)


def random_graph(count: int, edges: int, strength: float, seed: int = 0) -> Network:
    pairs = list(combinations(range(count), 2))
    chosen = np.random.default_rng(seed).choice(len(pairs), edges, replace=False)
    return pairwise(count, [pairs[at] for at in chosen], strength, seed)


def lattice_pairs(*sides: int) -> list[tuple[int, int]]:
    cells = np.arange(np.prod(sides)).reshape(sides)
    along = [np.moveaxis(cells, axis, 0) for axis in range(len(sides))]
    return [
        (int(a), int(b)) for it in along for a, b in zip(it[:-1].flat, it[1:].flat, strict=True)
    ]


def lattice(sides: tuple[int, ...], strength: float, seed: int = 0) -> Network:
    return pairwise(int(np.prod(sides)), lattice_pairs(*sides), strength, seed)


def potts(side: int, states: int, strength: float, seed: int = 0) -> Network:
    """A noisy picture, in which neighbours tend to have the same label."""
    random = np.random.default_rng(seed)
    factors = [([v], np.exp(random.normal(size=states) / 2)) for v in range(side * side)]
    factors += [(pair, np.exp(strength * np.eye(states))) for pair in lattice_pairs(side, side)]
    return Network.markov(dict.fromkeys(range(side * side), states), factors)


def diagnosis(diseases: int, findings: int, seed: int = 0) -> tuple[Network, dict[int, int]]:
    """Each finding is a noisy OR of five diseases, and all are present."""
    random = np.random.default_rng(seed)
    tables = {v: np.array([1 - p, p]) for v, p in enumerate(random.uniform(0.01, 0.1, diseases))}
    parents = {}
    for finding in range(diseases, diseases + findings):
        parents[finding] = random.permutation(diseases)[:5].tolist()
        absent = 0.999 * np.prod(random.uniform(0.1, 0.8, 5) ** np.indices([2] * 5).T, axis=-1).T
        tables[finding] = np.stack([absent, 1 - absent], axis=-1)
    return Network(dict.fromkeys(tables, 2), tables, parents), dict.fromkeys(parents, 1)


def random_bayesian(
    count: int, reach: int, seed: int = 0, certain: float = 0
) -> tuple[Network, dict[int, int]]:
    """Each variable has three parents among the `reach` before it. The leaves are observed.

    The share `certain` of the variables are functions of their parents.
    """
    random = np.random.default_rng(seed)
    sizes = dict(enumerate(random.choice([2, 2, 3], count).tolist()))
    parents = {v: random.permutation(range(max(0, v - reach), v))[:3].tolist() for v in sizes}
    tables = {
        v: random.dirichlet([0.5] * sizes[v], [sizes[parent] for parent in parents[v]])
        for v in sizes
    }
    for v in (v for v in sizes if parents[v] and random.random() < certain):
        tables[v] = np.eye(sizes[v])[tables[v].argmax(axis=-1)]
    network = Network(sizes, tables, parents)
    drawn = network.sample(1, seed=seed, frame="dict")
    leaves = sizes.keys() - {parent for own in parents.values() for parent in own}
    return network, {leaf: drawn[leaf][0] for leaf in sorted(leaves)}
