"""From a forecast to what a policy takes: a prediction with its margin and trust, or prices."""

from forehedge.forecast.conformal import Conformal
from forehedge.forecast.posteriors import from_posterior
from forehedge.forecast.prices import budget_prices, matching_prices
from forehedge.forecast.result import Forecast

__all__ = ["Conformal", "Forecast", "budget_prices", "from_posterior", "matching_prices"]
