"""A learner that an earlier build saved. Never write the file again: it must keep opening."""

from pathlib import Path

import pytest

from forehedge.warmstart import Learner, examples


def test_a_saved_learner_opens_and_predicts_as_it_did():
    learner = Learner.load(Path(__file__).parent / "saved_learner.npz")
    assert learner.remembered == 12
    predicted = learner.predict(examples.knapsack(1, seed=5, items=8)[0])
    assert predicted["take_1"] == pytest.approx((1, 0.974535), abs=1e-4)
