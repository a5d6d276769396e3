"""Policies that an earlier build saved. Never write these files again: they must keep opening."""

from pathlib import Path

import pytest

from forehedge import adp


@pytest.mark.parametrize(
    ("example", "learned", "known"),
    [
        (
            "storage",
            lambda it: it.marginal_values(None, 1, parameters={"regime": 2})["charge"],
            14.06857877,
        ),
        ("spare_parts", lambda it: it.marginal_values(period=1)["depot"], 70.20813308),
        ("hydro_thermal", lambda it: it.bound, 25_000 / 3),
        ("nomadic_trucker", lambda it: it.value_after("A"), 74.15267335),
    ],
)
def test_a_saved_policy_opens_and_resumes(example, learned, known):
    model = getattr(adp.examples, example)()
    policy = adp.load(Path(__file__).parent / "saved_policies" / f"{example}.npz", model)
    assert learned(policy) == pytest.approx(known)
    assert adp.train(model, 1, resume=policy).iterations == 7
