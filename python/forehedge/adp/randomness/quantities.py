"""Quantities, and arithmetic on them."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from forehedge.adp.randomness.draws import Draws, Floats
from forehedge.arguments import float_vector, number_array
from forehedge.errors import InputError, LimitError

MAX_DEPTH = 200


class Quantity:
    """A number that has a value in every period of every path. `+ - * /` make new ones."""

    parts: tuple[Quantity, ...] = ()
    depth = 0
    is_random = False
    has_memory = False
    """Whether its values in different periods may depend on one another."""
    is_hidden = False
    """Whether some of its randomness is not in a named parameter."""

    # Makes numpy leave `array * quantity` to us.
    __array_ufunc__ = None

    def sample(self, draws: Draws) -> Floats:
        """Values by path and period. A side along which nothing varies may have length 1."""
        raise NotImplementedError

    def expected(self, draws: Draws) -> Floats:
        """Values with the same mean as `sample`, and where possible less noise."""
        return self.sample(draws)

    def outcomes(self) -> Floats | None:
        """All its values, if they are known to be few."""
        return None

    def _made_of(self, *parts: Quantity, is_source: bool = False) -> None:
        self.parts, self.depth = parts, 1 + max((part.depth for part in parts), default=0)
        if self.depth > MAX_DEPTH:
            raise LimitError(f"quantities nest at most {MAX_DEPTH} deep; use one Formula for a sum")
        self.is_random = is_source or any(part.is_random for part in parts)
        self.is_hidden = is_source or any(part.is_hidden for part in parts)
        self.has_memory = any(part.has_memory for part in parts)

    def walk(self) -> Iterator[Quantity]:
        """Itself and all that it is made of, each once."""
        seen, waiting = {self}, [self]
        while waiting:
            quantity = waiting.pop()
            yield quantity
            waiting += [part for part in quantity.parts if part not in seen]
            seen.update(quantity.parts)

    def __add__(self, other: Amount) -> Quantity:
        return Formula(operator.add, self, other)

    def __radd__(self, other: Amount) -> Quantity:
        return Formula(operator.add, other, self)

    def __sub__(self, other: Amount) -> Quantity:
        return Formula(operator.sub, self, other)

    def __rsub__(self, other: Amount) -> Quantity:
        return Formula(operator.sub, other, self)

    def __mul__(self, other: Amount) -> Quantity:
        return Formula(operator.mul, self, other)

    def __rmul__(self, other: Amount) -> Quantity:
        return Formula(operator.mul, other, self)

    def __truediv__(self, other: Amount) -> Quantity:
        return Formula(operator.truediv, self, other)

    def __rtruediv__(self, other: Amount) -> Quantity:
        return Formula(operator.truediv, other, self)

    def __neg__(self) -> Quantity:
        return Formula(operator.neg, self)


Amount: TypeAlias = float | Sequence[float] | NDArray[Any] | Quantity


class Fixed(Quantity):
    def __init__(self, number: float) -> None:
        self.number = number

    def sample(self, draws: Draws) -> Floats:
        return np.array([[self.number]])


class ByPeriod(Quantity):
    def __init__(self, numbers: Floats) -> None:
        self._numbers = numbers

    def sample(self, draws: Draws) -> Floats:
        count, horizon = len(self._numbers), draws.horizon
        if count != horizon.periods and (count != horizon.cycle or count == 1):
            seasons = f" or each of the {horizon.cycle} of a cycle" * (horizon.cycle > 1)
            raise InputError(
                f"a list has {count} numbers; give one for each of the {horizon.periods} periods"
                + seasons
            )
        return self._numbers[None, draws.periods % count]


class Formula(Quantity):
    """`function` of some quantities. It gets numpy arrays, and must work entry by entry."""

    def __init__(self, function: Callable[..., Any], *inputs: Amount) -> None:
        if not callable(function):
            raise InputError(f"a Formula starts with a function, not {function!r:.40}")
        self._function = function
        self._made_of(*(as_quantity("an input of a formula", each) for each in inputs))

    def sample(self, draws: Draws) -> Floats:
        inputs = [part.sample(draws) for part in self.parts]
        # Whatever is not finite is refused later, by name.
        with np.errstate(all="ignore"):
            result = number_array("the result of a formula", self._function(*inputs))
        shape = np.broadcast_shapes((1, 1), *(each.shape for each in inputs))
        if result.shape != shape:
            raise InputError("a formula must work entry by entry, as np.maximum does")
        return result.astype(np.float64)


class Parameter(Quantity):
    """A named quantity, made by `model.parameter`. All its uses share one value a period."""

    def __init__(self, name: str, quantity: Quantity) -> None:
        self.name = name
        self._made_of(quantity)
        self.is_hidden = False

    def __repr__(self) -> str:
        return f"Parameter({self.name!r})"

    def sample(self, draws: Draws) -> Floats:
        if self not in draws.shared:
            draws.shared[self] = self.parts[0].sample(draws)
        return cast(Floats, draws.shared[self])

    def expected(self, draws: Draws) -> Floats:
        return self.parts[0].expected(draws)

    def outcomes(self) -> Floats | None:
        return self.parts[0].outcomes()


def smaller(first: Quantity, second: Quantity) -> Quantity:
    if isinstance(first, Fixed) and isinstance(second, Fixed):
        return Fixed(float(np.minimum(first.number, second.number)))
    return Formula(np.minimum, first, second)


def as_quantity(name: str, amount: object) -> Quantity:
    if isinstance(amount, Quantity):
        return amount
    if type(amount) is float or (type(amount) is int and abs(amount) < 2**63):
        return Fixed(float(amount))
    if isinstance(amount, str | dict) or amount is None or callable(amount):
        raise InputError(
            f"{name} must be a number, a list with one for each period, or a random quantity such "
            f"as fh.adp.Poisson(3), not {amount!r:.40}"
        )
    numbers = number_array(name, amount)
    if numbers.ndim == 0:
        return Fixed(float(numbers))
    return ByPeriod(float_vector(name, numbers).copy())
