import matplotlib
import pytest
from matplotlib import pyplot

import forehedge as fh
from forehedge.online import matching, rental, secretary

matplotlib.use("agg")
TRUSTS = {"trust": [0, 0.25, 0.5, 0.75, 1]}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def trips(noise):
    return rental.Problem(range(1, 60), 20, noise=noise)


def test_a_parameter_named_like_a_figure_keeps_its_column():
    def rule(robustness):
        return rental.FromDistribution([3, 4, 50], robustness)

    frame = fh.sweep(trips(0), rule, {"robustness": [3, 30]}, 10).to_frame()
    assert frame["over_robustness"].tolist() == [3, 30]
    assert frame["robustness"].tolist() == [2.9, 4.8]


def test_a_sweep_is_a_simulation_at_each_point():
    over = {"noise": [0, 0.5], "trust": [0.2, 0.8]}
    swept = fh.sweep(trips, lambda trust: rental.Trusting(trust), over, 500, seed=4)
    assert (
        swept.reports[2].to_dict()
        == fh.simulate(trips(0.5), rental.Trusting(0.2), 500, seed=4).to_dict()
    )
    frame = swept.to_frame()
    assert frame["trust"].tolist() == [0.2, 0.8, 0.2, 0.8]
    assert frame["mean_error"][0] == 0 < frame["mean_error"][2]
    assert "Lower is better" in str(swept)
    assert len(swept.plot().get_legend().get_texts()) == 3


def test_the_plot_draws_the_guarantee_at_the_realised_error():
    swept = fh.sweep(
        lambda guess: secretary.hard.prizes(100, guess),
        secretary.ThreePhase(margin=0.1),
        {"guess": [1.5, 1, 1.05]},
        500,
    )
    measured, guarantee, _ = swept.plot("error").lines
    assert list(measured.get_xdata()) == pytest.approx([0, 0.05, 0.5], abs=1e-6)
    assert list(guarantee.get_ydata()) == pytest.approx([0.657, 0.6205, 0.173643], abs=1e-5)


def test_the_frontier_joins_the_unbeaten_points():
    swept = fh.sweep(trips(0), rental.Trusting, {"trust": [0, 0.5, 0.75]}, 1)
    points = swept.plot_frontier().lines[0].get_xydata()
    assert points.ravel().tolist() == pytest.approx([1.2, 4.95, 1.45, 2.95, 1.95, 1.95])


def test_sweep_refuses_what_it_cannot_do():
    with pytest.raises(fh.InputError, match="nothing takes the parameter 'trust'"):
        fh.sweep(trips(0), rental.Blind(), TRUSTS)
    with pytest.raises(fh.InputError, match="one or more values"):
        fh.sweep(trips, rental.Blind(), {"noise": 0.5})
    swept = fh.sweep(lambda size: matching.Uniform(size, 3), matching.Greedy(), {"size": [2, 3]}, 5)
    with pytest.raises(fh.InputError, match="no frontier"):
        swept.plot_frontier()
    with pytest.raises(fh.InputError, match="x must be"):
        swept.plot("error")


def test_tune_trusts_as_far_as_the_floor_and_the_past_allow():
    good, useless = (
        trips(0.1).sample(60, 1),
        [rental.Problem(days, 20, 60 - days) for days in [3, 57] * 5],
    )
    chosen = [
        fh.tune(past, rental.Trusting, TRUSTS, cap, trials=1).parameters["trust"]
        for past, cap in [(good, None), (good, 3), (useless, 3)]
    ]
    assert chosen == [1, 0.5, 0]
    with pytest.raises(fh.InputError, match=r"the best is 1\.95"):
        fh.tune(good, rental.Trusting, TRUSTS, 1.5, trials=1)
    prizes = [secretary.hard.prizes(100, 1)] * 4
    assert fh.tune(prizes, secretary.ThreePhase, TRUSTS, 0.25, seed=1).parameters == {"trust": 0.25}


def test_the_held_out_instances_play_no_part_in_the_choice():
    past = [rental.Problem(50, 20, 50)] * 7 + [rental.Problem(1, 20, 50)] * 3
    tuned = fh.tune(past, rental.Trusting, TRUSTS, trials=1)
    assert (tuned.policy, tuned.instances, tuned.held_out.ratio) == (rental.Trusting(1), (7, 3), 20)
    assert "3 held-out instances its ratio is 20.0000" in str(tuned)


def test_an_error_that_only_some_instances_have_is_left_out():
    problems = [rental.Problem(5, 20, 9), rental.Problem(7, 20)]
    assert fh.simulate(problems[0], rental.BreakEven(), 2).measures == {"error": 4}
    for mixed in (problems, fh.Family(lambda rng: problems[rng.integers(2)])):
        assert fh.simulate(mixed, rental.BreakEven(), 50, seed=1, threads=1).measures == {}


def test_a_loose_guarantee_does_not_flatten_the_bars_of_a_report():
    axes = fh.simulate(rental.Problem(500, 1000, 500), rental.BuyAtPrediction(), 1).plot()
    assert axes.get_xlim()[1] < 3
    assert "guarantee 500 →" in [text.get_text() for text in axes.texts]
