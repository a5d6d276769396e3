from collections.abc import Sequence
from typing import ClassVar, Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Batch: TypeAlias = tuple[int, int, int, int, bool]
_Paths: TypeAlias = tuple[_Batch, _Floats, NDArray[np.uintp]]
_Rule: TypeAlias = tuple[Values, Sequence[int]] | tuple[int, _Floats]
_Index: TypeAlias = int | None

def uniforms(batch: _Batch, series: int, periods: int) -> _Floats: ...
def path_seed(batch: _Batch, series: int) -> list[int]: ...
def count_quantiles(sizes: _Floats, chances: _Floats | None, shares: _Floats) -> _Floats: ...
def normals(shares: _Floats) -> _Floats: ...

@final
class Cells:
    FIELDS: ClassVar[int]
    def __new__(cls, rule: tuple[str, float], initial: float, saved: _Floats) -> Self: ...
    def observe(self, indices: Sequence[int], observation: float) -> None: ...
    def step(self, index: int, error: float) -> float: ...
    def estimates(self, rows: NDArray[np.uintp]) -> tuple[_Floats, _Floats]: ...
    def saved(self) -> _Floats: ...

@final
class Changes:
    def __new__(cls, changes: Sequence[tuple[int, _Index, float]]) -> Self: ...
    def apply(self, post: _Floats, batch: _Batch, period: int) -> tuple[_Floats, list[float]]: ...
    def pull_back(
        self, post: _Floats, changed: Sequence[float], slopes: _Floats
    ) -> tuple[_Floats, _Floats]: ...

@final
class Values:
    FIELDS: ClassVar[int]
    def __new__(
        cls,
        levels: int,
        entries: tuple[
            Sequence[tuple[float, float, float]],
            Sequence[tuple[int, int]],
            Sequence[tuple[int, float, float]],
        ],
        piecewise: tuple[bool, int, float] | None,
        rule: tuple[str, float],
        starts: _Floats,
        slopes: _Floats,
        memories: _Floats,
    ) -> Self: ...
    def saved(self) -> tuple[_Floats, _Floats, _Floats]: ...
    def learn(
        self, period: int, level: int, post: _Floats, left: _Floats, right: _Floats
    ) -> tuple[list[float], list[float]]: ...
    def pieces(self, period: int, level: int, most: int) -> tuple[_Floats, _Floats]: ...

@final
class Network:
    def __new__(
        cls,
        timing: tuple[int, float],
        numbers: tuple[int, Sequence[float]],
        entries: tuple[Sequence[float], Sequence[int]],
        resources: Sequence[tuple[str, int, int]],
        demands: Sequence[tuple[str, int, int, bool, _Index]],
        decisions: Sequence[tuple[_Index, _Index, _Index, _Index, int, int, bool]],
        changes: Changes,
    ) -> Self: ...
    def train(
        self, values: Values, paths: _Paths, manner: tuple[float, int, float], curve: _Floats
    ) -> None: ...
    def play(self, rule: _Rule | None, paths: _Paths, threads: int) -> _Floats: ...
    def step(
        self, rule: _Rule, moment: tuple[int, int], state: Sequence[float], series: _Floats
    ) -> tuple[_Floats, _Floats, float, float, float]: ...
    def margins(
        self, rule: _Rule, moment: tuple[int, int], state: Sequence[float], series: _Floats
    ) -> tuple[_Floats, _Floats]: ...
