"""What fixed instances and random families share: running policies in the Rust trial loop."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from forehedge import protocol
from forehedge._core.online import MatchingProblem
from forehedge.online.matching.prediction import sources_of
from forehedge.online.matching.rules import Circumstances, Rule
from forehedge.online.matching.setting import Setting
from forehedge.online.noise import Noise, as_noise
from forehedge.online.policies import Player, runs_in_rust
from forehedge.protocol import Outcomes, Policy, Remarks, Replay, Trials

if TYPE_CHECKING:
    from forehedge._core.online import _Source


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
            steps.append(
                (
                    self._arrival_name(row),
                    None if col is None else self.setting.resources[col],
                    earned,
                )
            )
            total += earned
        return Replay(("arrival", "resource", "earned"), steps, total)

    def _contestant(self, policy: Policy) -> object:
        if runs_in_rust(policy, Rule):
            return policy._core(self.setting)
        position = self.setting.labels.position
        return Player(
            policy,
            self.setting.with_prediction,
            lambda name: None if name is None else position(name),
        )

    def _remarks(self, policy: Policy, hindsight: bool) -> Remarks:
        is_from_truth = self.noise is not None and self.setting.prediction is None
        is_oracle = is_from_truth or self._is_among(self._prediction_sources)
        if isinstance(policy, Rule) and self._is_among(policy._sources()):
            return Remarks(oracle=True)
        if not runs_in_rust(policy, Rule):
            # We cannot see whether it reads the prediction, so assume that it does.
            return Remarks(oracle=is_oracle)
        has_prediction = is_from_truth or self.setting.prediction is not None
        error = self._error if hindsight else lambda: None
        return policy._remarks(
            self.setting,
            Circumstances(self._is_shuffled(), has_prediction, is_oracle, *self._evenness, error),
        )

    @cached_property
    def _evenness(self) -> tuple[bool, bool]:
        return self._core.evenness()

    def _error(self) -> tuple[float, float, int] | None:
        return None

    def _arrival_name(self, row: int) -> Hashable:
        return row

    def _is_shuffled(self) -> bool:
        return True

    def _is_among(self, fingerprints: frozenset[int]) -> bool:
        return False
