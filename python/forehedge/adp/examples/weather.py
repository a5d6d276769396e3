"""A decision tree."""

from __future__ import annotations

from forehedge import adp


def weather() -> adp.Information:
    """Hold a game or cancel it, after hearing a weather report. From Powell's 2008 tutorial."""
    return adp.Information(
        payoffs={"hold": {"rain": -2000, "cloud": 1000, "sun": 5000}, "cancel": -200},
        forecasts={
            "rain": (0.1, {"rain": 0.8, "cloud": 0.2, "sun": 0.0}),
            "cloud": (0.3, {"rain": 0.1, "cloud": 0.5, "sun": 0.4}),
            "sun": (0.6, {"rain": 0.1, "cloud": 0.2, "sun": 0.7}),
        },
    )
