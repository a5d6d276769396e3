"""From tables given in Python, or held by pgmpy or pyAgrum, to the core's network."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from forehedge._core import inference as core
from forehedge.arguments import is_iterable, number_array, whole_number
from forehedge.errors import InputError
from forehedge.inference.names import Names
from forehedge.labels import Labels

States = Mapping[Any, Any]
"""For each variable, the names of its states or their number."""
Factors = Iterable[tuple[Any, Any]]
"""The variables of each table, and its values with an axis for each of them."""


def names_of(states: States) -> Names:
    if not isinstance(states, Mapping):
        raise InputError("states must map each variable to its states, or to their number")
    lists: list[Sequence[Hashable] | None] = []
    sizes = []
    for name, own in states.items():
        if is_iterable(own) and not isinstance(own, str | set | frozenset):
            labels = Labels(own, f"{name} state")
            lists.append(labels.names if labels.are_named else None)
            sizes.append(len(labels))
        else:
            lists.append(None)
            sizes.append(whole_number(f"the states of {name}, if not a list,", own))
    return Names(list(states), sizes, lists.__getitem__)


def build(names: Names, factors: Factors, *, bayesian: bool, normalize: bool) -> core.Network:
    tables = []
    for factor in factors if is_iterable(factors) else [factors]:
        if not isinstance(factor, tuple | list) or len(factor) != 2:
            raise InputError(f"a factor is a pair of variables and a table, not {factor!r:.40}")
        variables, values = factor
        scope = scope_of(names, variables)
        title = f"the table of {variables[-1]}" if bayesian else f"the table over {variables!r}"
        array, shape = number_array(title, values), tuple(names.sizes[v] for v in scope)
        if array.shape != shape:
            axes = ", ".join(map(str, names.named(scope)))
            raise InputError(f"{title} has shape {array.shape}; expected {shape}, for ({axes})")
        if hasattr(values, "iloc"):
            array = array[np.ix_(*map(partial(_order, names, title), scope, values.axes))]
        tables.append((scope, np.ascontiguousarray(array, np.float64).ravel()))
    states = [names.states(variable) for variable in range(len(names.sizes))]
    as_text = [[] if isinstance(own, range) else list(map(str, own)) for own in states]
    variables = list(map(str, names.variables.names))
    return core.Network(variables, as_text, names.sizes, tables, bayesian, normalize)


def _order(names: Names, title: str, variable: int, axis: Any) -> NDArray[np.intp]:
    """Where each state of a variable is along an axis of a pandas table."""
    labels = list(axis)
    codes = [names.find_state(variable, label) for label in labels]
    if set(codes) == set(range(len(codes))):
        return np.argsort(np.array(codes))
    if labels == list(range(len(labels))):
        return np.arange(len(labels))
    raise InputError(
        f"{title} has the labels {labels!r:.60} where the states of "
        f"{names.variables.names[variable]} belong; relabel or transpose it, or pass an array"
    )


def scope_of(names: Names, variables: Any) -> list[int]:
    """Unlike a list of targets, a scope keeps its repeats, so that they can be refused."""
    if isinstance(variables, set) and len(variables) > 1:
        raise InputError(f"the axes of a table need an order; make {variables!r:.60} a list")
    if isinstance(variables, list | tuple) and variables not in names.variables:
        return list(map(names.variable, variables))
    return names.several(variables)


def families(names: Names, tables: Mapping[Any, Any], parents: Mapping[Any, Any]) -> Factors:
    if not isinstance(tables, Mapping) or not isinstance(parents, Mapping):
        raise InputError("tables and parents must be mappings from the names of variables")
    names.variables.positions(parents)
    for child, values in tables.items():
        yield [*names.named(scope_of(names, parents.get(child, []))), child], values


def from_pgmpy(model: Any) -> tuple[States, Factors, bool]:
    """The states, the factors, and whether they are conditional tables."""
    is_bayesian = hasattr(model, "get_cpds")
    if not is_bayesian and not hasattr(model, "get_factors"):
        raise InputError(f"expected a discrete pgmpy network, not {type(model).__name__}")
    states: dict[Hashable, list[Hashable]] = {}
    factors = []
    for table in model.get_cpds() if is_bayesian else model.get_factors():
        if not hasattr(table, "state_names"):
            raise InputError(f"only discrete tables are supported, not {type(table).__name__}")
        variables, values = list(table.variables), np.asarray(table.values)
        for axis, variable in enumerate(variables):
            # pgmpy lets each table order a variable's states in its own way.
            own = list(table.state_names[variable])
            if set(states.setdefault(variable, own)) != set(own):
                raise InputError(f"two tables give {variable} different states")
            values = values.take([own.index(state) for state in states[variable]], axis)
        if is_bayesian:
            variables, values = variables[1:] + variables[:1], np.moveaxis(values, 0, -1)
        factors.append((variables, values))
    for node in model.nodes():
        if node not in states and not hasattr(node, "state_names"):
            raise InputError(f"variable {node} has no table")
    return {node: states[node] for node in model.nodes() if node in states}, factors, is_bayesian


def from_pyagrum(model: Any) -> tuple[States, Factors, bool]:
    """The states, the factors, and whether they are conditional tables."""
    is_bayesian = hasattr(model, "cpt")
    if hasattr(model, "utility") or not (is_bayesian or hasattr(model, "factors")):
        raise InputError(f"expected a BayesNet or MarkovRandomField, not {type(model).__name__}")
    nodes = sorted(model.nodes())
    states = {model.variable(node).name(): model.variable(node).labels() for node in nodes}
    tables = map(model.cpt, nodes) if is_bayesian else map(model.factor, model.factors())
    # pyAgrum lists first the variable that varies fastest.
    return states, [(list(table.names)[::-1], table.toarray()) for table in tables], is_bayesian
