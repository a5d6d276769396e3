"""What fixed instances and random families share: running policies in the Rust trial loop."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from forehedge import protocol
from forehedge._core.online import MatchingProblem
from forehedge.errors import InputError
from forehedge.online.amounts import Floats
from forehedge.online.matching.prediction import sources_of
from forehedge.online.matching.rules import Circumstances, Facts, Rule
from forehedge.online.matching.setting import Setting
from forehedge.online.noise import Noise, as_noise
from forehedge.online.policies import runs_in_rust
from forehedge.online.referee import Referee
from forehedge.protocol import Outcomes, Policy, Remarks, Replay, Trials

if TYPE_CHECKING:
    from forehedge._core.online import _Source


class _Player:
    """Lets the Rust trial loop play a policy written in Python."""

    def __init__(self, policy: Policy, setting: Setting) -> None:
        self._policy, self._setting = policy, setting

    def start(self, prediction: Floats | None, seed: int) -> None:
        self._referee = Referee(self._policy, self._setting.with_prediction(prediction), seed)

    def offer(self, weights: Floats) -> int | None:
        resource = self._referee.offer(weights)
        try:
            return None if resource is None else self._setting.labels.position(resource)
        except InputError as cause:
            self._referee.refuse(resource, str(cause))


class Simulated(protocol.Problem):
    def __init__(
        self, source: _Source, setting: Setting, prediction: object, noise: Noise | float | None
    ) -> None:
        self.setting = setting
        """What a policy is told."""
        self.noise = as_noise(noise)
        self._source = source
        self._prediction_sources = sources_of(prediction)
        self._core = self._build()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_core"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._core = self._build()

    def _build(self, plain: MatchingProblem | None = None) -> MatchingProblem:
        noise = None if self.noise is None else self.noise.model()
        plain = plain or MatchingProblem(self._source, self.setting.capacities)
        return plain.with_prediction(self.setting.prediction, noise)

    def run(self, policies: Sequence[Policy], trials: Trials) -> Outcomes:
        figures = self._core.run(list(map(self._contestant, policies)), trials)
        count = len(policies)
        has_error = trials.hindsight and not (
            self.noise is None and self.setting.prediction is None
        )
        return Outcomes(
            figures[:count],
            figures[count] if trials.hindsight else None,
            maximize=True,
            measures={"matched": figures[count + 1 : -1]},
            remarks=[self._remarks(policy, trials.hindsight) for policy in policies],
            trial_measures={"error": figures[-1]} if has_error else {},
        )

    def replay(self, policy: Policy, seed: int, trial: int) -> Replay:
        steps, total = [], 0.0
        for row, col, earned in self._core.replay(self._contestant(policy), seed, trial):
            resource = None if col is None else self.setting.resources[col]
            steps.append((self._arrival_name(row), resource, earned))
            total += earned
        return Replay(("arrival", "resource", "earned"), steps, total)

    def _contestant(self, policy: Policy) -> object:
        if runs_in_rust(policy, Rule):
            return policy._core(self.setting)
        return _Player(policy, self.setting)

    def _remarks(self, policy: Policy, hindsight: bool) -> Remarks:
        is_from_truth = self.noise is not None and self.setting.prediction is None
        is_oracle = is_from_truth or self._is_among(self._prediction_sources)
        if isinstance(policy, Rule) and self._is_among(policy._sources()):
            return Remarks(oracle=True)
        if not runs_in_rust(policy, Rule):
            # We cannot see whether it reads the prediction, so assume that it does.
            return Remarks(oracle=is_oracle)
        even_at_resources, even = self._evenness
        circumstances = Circumstances(
            facts=self._known_facts if hindsight else lambda: None,
            shuffled=self._is_shuffled(),
            has_prediction=is_from_truth or self.setting.prediction is not None,
            prediction_is_oracle=is_oracle,
            even_at_resources=even_at_resources,
            even=even,
        )
        return policy._remarks(self.setting, circumstances)

    @cached_property
    def _evenness(self) -> tuple[bool, bool]:
        return self._core.evenness()

    def _known_facts(self) -> Facts | None:
        return None

    def _arrival_name(self, row: int) -> Hashable:
        return row

    def _is_shuffled(self) -> bool:
        return True

    def _is_among(self, fingerprints: frozenset[int]) -> bool:
        return False
