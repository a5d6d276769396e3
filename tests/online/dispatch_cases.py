"""Random dispatch problems."""

import numpy as np
from hypothesis import strategies as st

from forehedge.online import dispatch


def side(rng, count, span, *, ties, values, geographic):
    """With `ties`, times and places are small whole numbers."""
    rounded = np.round if ties else np.asarray
    table = {
        "time": rounded(rng.uniform(0, span, count)),
        "patience": rounded(rng.uniform(0, 8, count)),
    }
    for prefix in ("", "to_"):
        x, y = rounded(rng.uniform(0, 5, (2, count)))
        places = {"lat": 60 + x / 111, "lon": 179.95 + y / 55} if geographic else {"x": x, "y": y}
        table |= {prefix + name: column for name, column in places.items()}
    if values:
        table |= {"value": rounded(rng.uniform(0, 3, count)), "reach": rng.uniform(1, 6, count)}
    return table


@st.composite
def problems(draw, most=25, must_return=False, span=20):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    ties, does_return = draw(st.booleans()), must_return or draw(st.booleans())
    kinds = {"ties": ties, "geographic": not ties and draw(st.booleans())}
    n_requests, n_workers = rng.integers(1, most + 1, 2)
    requests = side(rng, n_requests, span, values=draw(st.booleans()), **kinds)
    terms = {"cost": draw(st.sampled_from([0, 0.25])), "reach": draw(st.sampled_from([None, 2.0]))}
    if does_return:
        n_workers = n_workers // 3 + 1
        terms |= {"speed": 2, "service": draw(st.sampled_from([0, 1]))}
    workers = side(rng, n_workers, span / (1 + does_return), values=draw(st.booleans()), **kinds)
    workers["patience"] *= 1 + 2 * does_return
    is_fleet = does_return and draw(st.booleans())
    return dispatch.Problem(requests, int(n_workers) if is_fleet else workers, **terms)


def random_lookahead(problem, seed, **options):
    rng = np.random.default_rng(seed)
    period = rng.choice([None, 7.0])
    values = dispatch.Lookahead.learn(
        problem, 1, cell=1.5, step=3, period=period, horizon=30, replays=1
    ).values
    return dispatch.Lookahead(values.with_table(rng.normal(2, 2, values.table.shape)), **options)


class Live:
    """Plays a built-in rule through its live session, as a user's own policy would be played."""

    def __init__(self, rule):
        self.start, self.interval = rule.start, getattr(rule, "interval", None)
