"""Running policies and hindsight on the trials of a staged model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from forehedge._core.runtime import thread_count
from forehedge.adp.randomness.draws import Batch, Floats
from forehedge.adp.resources.deciders import Decider, NetworkDecider, one_level
from forehedge.adp.resources.episodes import Episode
from forehedge.adp.resources.form import Form
from forehedge.adp.resources.linear_planner import LinearPlanner
from forehedge.adp.resources.referee import Referee
from forehedge.adp.rules import is_built_in, policy_seeds
from forehedge.protocol import Outcomes, Policy, Replay, Trials

if TYPE_CHECKING:
    from forehedge.adp.resources.base import StagedModel

_MOST_IN_A_BATCH = 4096


def run_trials(model: StagedModel, policies: Sequence[Policy], trials: Trials) -> Outcomes:
    form, threads = model.form, thread_count(trials.threads)
    deciders = [_decider(model, policy) for policy in policies]
    is_flow = form.is_flow
    oracle = LinearPlanner(form, model.periods) if trials.hindsight and not is_flow else None
    scores, optima = [], []
    for numbers in form.series.batches(trials.numbers, _MOST_IN_A_BATCH):
        batch = Batch.of(trials.seed, numbers)
        paths = form.series.paths(batch)
        scores.append([_scores(form, decider, batch, paths, threads) for decider in deciders])
        if oracle is not None:
            optima.append(np.array([_optimum(form, oracle, path) for path in paths]))
        elif trials.hindsight and form.network is not None:
            optima.append(
                form.network.play(None, (batch, paths.ravel(), one_level(paths).ravel()), threads)
            )
    rewards, unmet, waste = np.concatenate(scores, axis=-1).swapaxes(0, 1)
    measures = {"unmet": unmet} if len(form.demands) else {}
    if form.has_waste:
        measures["waste"] = waste
    return Outcomes(
        form.sign * rewards,
        form.sign * np.concatenate(optima) if optima else None,
        maximize=form.sign > 0,
        hindsight_is_bound=not is_flow and bool(form.changes or form.stage.program.integer.any()),
        measures=measures,
        notes=_notes(form, trials.hindsight),
    )


def replay_trial(model: StagedModel, policy: Policy, seed: int, trial: int) -> Replay:
    form, decider = model.form, _decider(model, policy)
    episode, steps = Episode.of_trial(form, seed, trial), []
    decider.begin(policy_seeds(Batch.of(seed, range(trial, trial + 1)))[0])
    while not episode.is_over:
        step = decider.step(*episode.moment)
        for at in np.flatnonzero(step.amounts).tolist():
            steps.append((episode.period, form.decisions.names[at], float(step.amounts[at])))
        episode.advance(step)
    return Replay(("period", "decision", "amount"), steps, form.sign * episode.reward)


def _decider(model: StagedModel, policy: Policy) -> Decider:
    return policy.decider(model) if is_built_in(policy) else Referee(model, policy)


def _scores(form: Form, decider: Decider, batch: Batch, paths: Floats, threads: int) -> Floats:
    """A row each for the reward, the unmet demand and the waste of every path."""
    if isinstance(decider, NetworkDecider):
        fields = batch, paths.ravel(), decider.levels(paths).ravel()
        return decider.network.play(decider.rule, fields, threads).reshape(3, -1)
    scores = []
    for index, (path, seed) in enumerate(zip(paths, policy_seeds(batch), strict=True)):
        episode = Episode(form, batch.only(index), path)
        decider.begin(seed)
        while not episode.is_over:
            episode.advance(decider.step(*episode.moment))
        scores.append((episode.reward, episode.unmet, episode.waste))
    return np.array(scores).T


def _optimum(form: Form, oracle: LinearPlanner, path: Floats) -> float:
    oracle.resolver.forget_basis()
    oracle.load(form.start, path)
    return oracle.solve(0).objective


def _notes(form: Form, has_hindsight: bool) -> tuple[str, ...]:
    notes = []
    if form.changes and has_hindsight:
        notes.append(
            "Hindsight takes random changes at their means, so it bounds the mean, not each path."
        )
    if form.ongoing and has_hindsight:
        notes.append("Policies provide for the time after the last period; hindsight does not.")
    for history in form.series.histories:
        earlier, later = history.split(form.horizon.cycle)
        notes.append(
            f"Scored on the {later:,} periods after the {earlier:,} that were trained on, in a "
            f"loop. That makes {later // form.horizon.cycle:,} different paths, and the intervals "
            "cover only which is drawn."
            if later
            else "Scored on the same history that was trained on; expect less in use."
        )
    return tuple(notes)
