"""Turning a resource model into its `Form`."""

from __future__ import annotations

from functools import partial

import numpy as np

from forehedge._core import adp as core
from forehedge.adp.randomness.draws import Floats
from forehedge.adp.resources.form import Basics, Change, Form
from forehedge.adp.resources.names import InTransit
from forehedge.adp.resources.numbering import Numbered
from forehedge.adp.resources.parts import Parts
from forehedge.adp.resources.pipelines import ceilings, pipelines
from forehedge.adp.resources.resource_program import resource_stage
from forehedge.errors import InputError
from forehedge.labels import Labels


def compile_resources(parts: Parts, basics: Basics, whole: bool | None) -> Form:
    if not parts.resources:
        raise InputError("the model has no resources; add them with model.resource(name)")
    model = Numbered(parts, basics.series)
    entries = model.entries
    start, tie_breaks = np.zeros((2, len(entries)))
    for position, (name, resource) in enumerate(parts.resources.items()):
        start[position], tie_breaks[position] = resource.stock, resource.tie_break
        for period, units in resource.arriving.items():
            start[entries.position(InTransit(name, period))] = units
    changes = [
        Change(entries.position(name), None if to is None else entries.position(to), chance)
        for name, to, chance in parts.changes
    ]
    changes.sort(key=lambda change: change.entry)
    return Form(
        *basics,
        entries=entries,
        start=start,
        floor=np.zeros(len(entries)),
        supplies=np.array([resource.supply for resource in model.resources], np.intp),
        demands=model.demand_labels,
        amounts=np.array([demand.amount for demand in model.demands], np.intp),
        backlogs=np.flatnonzero([demand.backlog is not None for demand in model.demands]),
        decisions=Labels(list(parts.decisions), "decision"),
        changes=tuple(changes),
        network=_network(model, basics, start, changes) if _is_network(model) else None,
        make_stage=partial(resource_stage, model, whole is not False),
        make_sizes=partial(_sizes, model, whole),
        tie_breaks=tie_breaks,
        pipelines=pipelines(model),
        make_ceilings=partial(ceilings, model),
        has_waste=any(decision.is_waste for decision in model.decisions),
    )


def _is_network(model: Numbered) -> bool:
    """Units lose their identity where they serve a demand, so all must go on to the same place."""
    # A backlog is only an arc if those that serve it leave.
    waiting = [at for at, demand in enumerate(model.demands) if demand.backlog is not None]
    served = [(it.demand, it.later) for it in model.decisions if it.demand is not None]
    places: dict[int, int | None] = dict.fromkeys(waiting)
    return (
        not model.limits
        and all(effect.rate == 1 for effect in model.parts.decisions.values())
        and all(places.setdefault(demand, later) == later for demand, later in served)
    )


def _network(model: Numbered, basics: Basics, start: Floats, changes: list[Change]) -> core.Network:
    series = basics.series
    # Rust has no negative indices.
    size = len(series) + len(series.constants)
    return core.Network(
        (series.horizon.periods, basics.discount),
        (len(series), series.constants.tolist()),
        (start.tolist(), model.transit),
        [it._replace(capacity=it.capacity % size) for it in model.resources],
        [it._replace(penalty=it.penalty % size) for it in model.demands],
        [it._replace(reward=it.reward % size, most=it.most % size) for it in model.decisions],
        core.Changes(changes),
    )


def _sizes(model: Numbered, whole: bool | None, form: Form) -> tuple[Floats, bool]:
    """A resource's size is the most of its stock, supply, demands and limits, within its capacity.

    One that serves no demand is a store, and its size is its capacity.
    """
    peak = form.series.full(form.series.means.max(axis=0))
    on_hand, sizes = len(model.resources), form.start.copy()
    wanted = np.zeros(len(sizes))
    for decision in model.decisions:
        if decision.demand is not None and decision.source is not None:
            wanted[decision.source] += peak[form.amounts[decision.demand]]
        for entry in (decision.source, decision.later):
            if entry is not None and peak[decision.most] < np.inf:
                sizes[entry] = max(sizes[entry], peak[decision.most])
    sizes = np.maximum(sizes, wanted)
    sizes[:on_hand] = np.maximum(sizes[:on_hand], peak[form.supplies])
    sizes[form.n_holdings :] = peak[form.amounts[form.backlogs]]
    for entry, later in enumerate(model.transit, on_hand):
        sizes[entry] = max(sizes[entry], sizes[later])
    sizes[sizes == 0] = sizes.max() or 1.0
    capacities = [resource.capacity for resource in model.resources]
    room = peak[capacities]
    is_full = (room < sizes[:on_hand]) | ((wanted[:on_hand] == 0) & (room < np.inf))
    sizes[:on_hand] = np.where(is_full & (room > 0), room, sizes[:on_hand])

    counts = [*form.supplies, *form.amounts, *capacities, *{it.most for it in model.decisions}]
    varying = form.series.sample[:, [slot for slot in counts if slot >= 0]]
    amounts = np.concatenate([varying.ravel(), peak[[it for it in counts if it < 0]], form.start])
    fractions = amounts[amounts != np.floor(amounts)]
    if whole and fractions.size:
        raise InputError(
            f"whole=True needs whole stocks, supplies, demands and limits, and one is "
            f"{fractions[0]:g}; round it with fh.adp.Formula(np.round, …)"
        )
    return sizes, whole is not False and not fractions.size
