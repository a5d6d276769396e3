"""A rental of known or random length."""

from collections.abc import Hashable

from forehedge._core.online import Game
from forehedge.arguments import whole_number
from forehedge.errors import InputError
from forehedge.online.native import Draw, Native, only
from forehedge.online.noise import Noise
from forehedge.online.referee import Played, Referee
from forehedge.online.rental.rules import Rule
from forehedge.online.rental.session import MAX_DAYS, Session, Setting
from forehedge.protocol import Guarantee, Policy


class Problem(Native):
    """`days` are needed: a number, or a `range` from which each trial draws uniformly.

    `noise` disturbs the prediction in each trial, in units of the price. With no prediction it
    disturbs the true number of days.
    """

    _rule_kind, _maximize, _measure = Rule, False, "bought"
    _columns = ("action", "first_day", "last_day", "cost")

    def __init__(
        self,
        days: int | range,
        price: int,
        prediction: float | None = None,
        *,
        noise: Noise | float | None = None,
    ) -> None:
        if isinstance(days, range) and (days.step != 1 or not days):
            raise InputError(
                f"days must be a number or a range of consecutive numbers, not {days!r}"
            )
        ends = (days[0], days[-1]) if isinstance(days, range) else (days, days)
        self._fewest, self._most = (whole_number("days", end, 0, MAX_DAYS) for end in ends)
        self.setting: Setting = Setting(price, prediction)
        self._set_noise(noise, is_random=self._fewest < self._most)

    def __repr__(self) -> str:
        days = self._most if self._fewest == self._most else f"{self._fewest} to {self._most}"
        return f"Rental for {days} days at price {self.setting.price}"

    def _build(self, hindsight: bool) -> Game:
        return Game.rental((self._fewest, self._most), self.setting.price, self._predicted())

    @property
    def _known_error(self) -> float | None:
        predicted = self.setting.prediction
        if predicted is None or self.noise is not None:
            return None
        return max(predicted - self._fewest, self._most - predicted)

    def _guarantee(self, rule: Rule) -> Guarantee | None:
        return rule.guarantee(self.setting, self._known_error)

    def _likeness(self) -> tuple[Hashable, float]:
        error = self._known_error
        return (self.setting.price, self._is_oracle, error is None), error or 0.0

    def _instance(self, draw: Draw) -> "Problem":
        return Problem(int(draw["days"][0]), self.setting.price, only(draw, "prediction"))

    def _play(self, policy: Policy, draw: Draw, seed: int) -> Played:
        days, price = int(draw["days"][0]), self.setting.price
        referee = Referee(policy, Setting(price, only(draw, "prediction")), seed)
        if type(referee.session) is Session:
            # Its day is settled, so there is no need to ask it on each of up to 2^51 days.
            bought = min(referee.session.buying_day or days + 1, days + 1)
        else:
            asked = (day for day in range(1, days + 1) if referee.asks(_QUESTION, day))
            bought = next(asked, days + 1)
        steps = [("rent", 1, bought - 1, bought - 1)] * (bought > 1)
        steps += [("buy", bought, days, price)] * (bought <= days)
        return Played(list(steps), float(sum(step[3] for step in steps)), bought <= days)


_QUESTION = "True to buy or False to rent"
