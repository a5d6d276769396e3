"""A made-up city whose demand depends on the hour, the weather and the day of the week.

Run as a script, it writes examples/trips.csv.gz.
"""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd

# Latitude, longitude and spread in degrees: the centre, two suburbs and the airport.
DISTRICTS = np.array(
    [
        (48.200, 16.370, 0.006),
        (48.222, 16.335, 0.008),
        (48.178, 16.395, 0.008),
        (48.160, 16.470, 0.001),
    ]
)
MORNING, EVENING = np.array([0.25, 0.36, 0.36, 0.03]), np.array([0.68, 0.12, 0.12, 0.08])
RAINY_SHARE, MORE_IN_RAIN, LESS_AT_WEEKENDS = 0.35, 1.45, 0.7


def trips(days, trips_a_day, seed):
    rng = np.random.default_rng(seed)
    dates = pd.date_range("2026-03-02", periods=days)
    return pd.concat([_day(date, trips_a_day, rng) for date in dates], ignore_index=True)


def _day(date, usual, rng):
    is_rainy, is_weekend = rng.random() < RAINY_SHARE, date.day_of_week >= 5
    count = rng.poisson(usual * MORE_IN_RAIN**is_rainy * LESS_AT_WEEKENDS**is_weekend)
    hours = np.sort(
        rng.normal(rng.choice([8.5, 13, 18], count, p=[0.35, 0.25, 0.4]), 1.4).clip(5, 23)
    )
    start, end = _places(hours < 12, rng), _places(hours >= 12, rng)
    km = np.hypot(*((end - start) * [111.2, 74.1]).T)
    return pd.DataFrame(
        {
            "requested_at": (date + pd.to_timedelta(hours, "h")).round("s"),
            "pickup_lat": start[:, 0].round(3),
            "pickup_lon": start[:, 1].round(3),
            "dropoff_lat": end[:, 0].round(3),
            "dropoff_lon": end[:, 1].round(3),
            "fare": ((4 + 1.4 * km) * rng.lognormal(0, 0.2, count)).round(1),
            "weather": "rain" if is_rainy else "dry",
        }
    )


def _places(is_morning, rng):
    shares = np.where(is_morning[:, None], MORNING, EVENING).cumsum(axis=1)
    district = DISTRICTS[(rng.random((len(shares), 1)) > shares[:, :-1]).sum(axis=1)]
    return rng.normal(district[:, :2], district[:, 2:] * [1, 1.5])


if __name__ == "__main__":
    text = trips(days=35, trips_a_day=280, seed=1).to_csv(index=False)
    path = Path(__file__).parent.parent / "examples" / "trips.csv.gz"
    path.write_bytes(gzip.compress(text.encode(), mtime=0))
