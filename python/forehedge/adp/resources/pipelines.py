"""Entries whose values are learned together, and the most that a unit of them can be worth."""

from __future__ import annotations

from itertools import count, pairwise

import numpy as np

from forehedge.adp.randomness.draws import Floats
from forehedge.adp.resources.form import Form
from forehedge.adp.resources.numbering import Numbered

# A unit that still gains after this many decisions is taken to gain without end.
_MOST_DECISIONS = 256


def pipelines(model: Numbered) -> dict[int, int]:
    """What is bought is valued together with what it ages into, and with its units in transit."""
    position, decisions = model.entries.position, model.parts.decisions
    bought = {position(it.resource) for it in decisions if it.kind == "buy"}
    older = {position(it.resource): position(it.becomes) for it in decisions if it.kind == "hold"}
    later = {sooner: entry for entry, sooner in enumerate(model.transit, len(model.resources))}
    links: dict[int, int] = {}
    taken = set(bought)
    for resource in sorted(bought):
        chain = [resource]
        # In a network, a capacity would limit the sum of the pipeline and not the one resource.
        while model.resources[chain[-1]].capacity == model.infinity:
            if (aged := older.get(chain[-1], resource)) in taken:
                break
            chain.append(aged)
            taken.add(aged)
        chain.reverse()
        while chain[-1] in later:
            chain.append(later[chain[-1]])
        links.update(pairwise(chain))
    return links


def ceilings(model: Numbered, form: Form) -> Floats:
    """For each entry, the most that one more unit could ever bring, or infinity.

    Random rewards count at their highest on a few paths.
    """
    worth = np.zeros(len(form.entries))
    if model.limits:
        # A unit can then make room for the decisions of others.
        return worth + np.inf
    gains = _best_gains(model, form)
    moves = [
        (it.source, it.later if it.now is None else it.now, gain)
        for it, gain in zip(model.decisions, gains, strict=True)
        if it.source is not None
    ]
    moves += [(*move, 0.0) for move in enumerate(model.transit, len(model.resources))]
    moves += [(it.entry, it.becomes, 0.0) for it in form.changes]
    sources, rewards = (np.array([move[at] for move in moves]) for at in (0, 2))
    targets = np.array([-1 if target is None else target for _, target, _ in moves])
    for decisions in count():
        offers = rewards + np.append(worth, 0.0)[targets]
        are_better = offers > worth[sources]
        if not are_better.any():
            break
        if decisions >= _MOST_DECISIONS:
            offers[are_better] = np.inf
        np.maximum.at(worth, sources, offers)
    return worth


def _best_gains(model: Numbered, form: Form) -> list[float]:
    """The highest reward of each decision, with the penalty that it spares."""
    highest = form.series.full(form.series.sample.max(axis=0))
    spared = [
        np.inf if it.is_required or it.backlog is not None else max(highest[it.penalty], 0)
        for it in model.demands
    ]
    return [
        highest[it.reward] + (0 if it.demand is None else effect.rate * spared[it.demand])
        for it, effect in zip(model.decisions, model.parts.decisions.values(), strict=True)
    ]
