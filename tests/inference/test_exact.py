import math
import multiprocessing
import pickle
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import forehedge as fh
from forehedge.inference import Network
from forehedge.reference import inference as reference
from inference.networks import EXAMPLES, cases, clique, grid, log, naive_bayes

# So little memory that any table of 16 entries is sliced.
LIMITS = st.sampled_from([None, 100])


@pytest.fixture(scope="module")
def delivery():
    return fh.read_network(EXAMPLES / "delivery.bif")


def check_marginals(case, targets, do=(), **options):
    total = case.weights([], do)[()]
    if total == 0:
        with pytest.raises(fh.InputError, match="impossible"):
            case.network().query(targets, case.evidence, do=dict(do), **options)
        return
    posterior = case.network().query(targets, case.evidence, do=dict(do), **options)
    assert posterior.log_evidence == pytest.approx(log(total), rel=1e-12, abs=1e-11)
    for variable in range(len(case.sizes)) if targets is None else targets:
        assert posterior.array(variable) == pytest.approx(case.marginal(variable, do), rel=1e-11)


def subsets(case, least=0):
    return st.lists(st.integers(0, len(case.sizes) - 1), min_size=least, max_size=3, unique=True)


@given(cases(most=5), st.data())
def test_the_two_references_agree(case, data):
    targets = data.draw(subsets(case))
    by_enumeration = reference.enumerate_joint(case.sizes, case.exact_factors(), targets)
    assert by_enumeration == case.weights(targets)


@given(cases(most=8), st.data(), LIMITS)
def test_marginals_match_the_reference(case, data, memory_limit):
    check_marginals(case, data.draw(st.none() | subsets(case)), memory_limit=memory_limit)


@given(st.booleans().flatmap(lambda it: cases(8, False if it else None, False, it)), st.data())
def test_a_query_with_new_states_has_the_bits_of_a_first_one(case, data):
    def answer(network, evidence):
        try:
            posterior = network.query(targets, evidence)
        except fh.InputError:
            return "impossible"
        return dict(posterior), posterior.log_evidence

    targets, network = data.draw(st.none() | subsets(case)), case.network()
    for _ in range(4):
        evidence = {v: data.draw(st.integers(0, case.sizes[v] - 1)) for v in case.evidence}
        assert answer(network, evidence) == answer(case.network(), evidence)


@given(cases(bayesian=False, extreme=True), LIMITS)
def test_no_range_of_entries_underflows(case, memory_limit):
    check_marginals(case, None, memory_limit=memory_limit)


@given(cases(bayesian=True), st.data())
def test_interventions_match_the_reference(case, data):
    forced = [v for v in data.draw(subsets(case, 1)) if v not in case.evidence]
    check_marginals(case, None, {v: case.sizes[v] - 1 for v in forced})


@given(cases(), st.data(), st.sampled_from([None, 520]))
def test_a_joint_matches_the_reference(case, data, memory_limit):
    targets = data.draw(subsets(case, 1))
    weights = case.weights(targets)
    assume(total := sum(weights.values()))
    joint = case.network().joint(targets, case.evidence, memory_limit=memory_limit)
    assert dict(joint) == pytest.approx({at: float(x / total) for at, x in weights.items()})


@given(cases(most=7) | cases(bayesian=False, extreme=True), st.data(), LIMITS)
def test_an_explanation_reaches_the_maximum(case, data, memory_limit):
    assume(case.weights([])[()])
    targets = data.draw(st.none() | subsets(case))
    best = case.network().most_likely(case.evidence, targets, memory_limit=memory_limit)
    weights = case.weights(list(best))
    assert log(weights[tuple(best.values())]) == pytest.approx(log(max(weights.values())))
    assert best.log_probability == pytest.approx(log(max(weights.values())), abs=1e-9)


@given(cases(most=5) | cases(most=4, bayesian=False, extreme=True), LIMITS)
def test_samples_follow_the_posterior(case, memory_limit):
    variables = list(range(len(case.sizes)))
    weights = case.weights(variables)
    assume(total := sum(weights.values()))
    drawn = case.network().sample(
        4000, case.evidence, seed=1, frame="dict", memory_limit=memory_limit
    )
    cells = np.ravel_multi_index([drawn[v].astype(int) for v in variables], case.sizes)
    expected = 4000 * np.array([float(weight / total) for weight in weights.values()])
    counts = np.bincount(cells, minlength=len(expected))
    assert np.all(np.abs(counts - expected) <= 5 * np.sqrt(expected) + 3 * (expected > 0))


def dense_product(case):
    operands = [part for scope, values in case.factors for part in (values, scope)]
    joint = np.ones(case.sizes)
    for values, scope in zip(operands[::2], operands[1::2], strict=True):
        joint *= np.expand_dims(values, [v for v in range(joint.ndim) if v not in scope])
    return joint


@pytest.mark.parametrize("memory_limit", [None, 20_000])
@pytest.mark.parametrize("case", [clique(17), grid(3, size=5)], ids=["clique", "grid"])
def test_large_tables_at_every_simd_level(case, memory_limit, simd_level):
    joint, network = dense_product(case), case.network()
    posterior = network.query(memory_limit=memory_limit)
    assert posterior.log_evidence == pytest.approx(math.log(joint.sum()), rel=1e-13)
    for variable in range(joint.ndim):
        marginal = np.moveaxis(joint, variable, 0).reshape(case.sizes[variable], -1).sum(axis=1)
        assert posterior.array(variable) == pytest.approx(marginal / joint.sum(), abs=1e-12)
    best = network.most_likely(memory_limit=memory_limit)
    assert tuple(best.values()) == np.unravel_index(joint.argmax(), joint.shape)


def test_large_tables_of_extreme_range():
    case = clique(13, strength=60)
    logs = np.zeros(case.sizes)
    for scope, values in case.factors:
        logs += np.expand_dims(np.log(values), [v for v in range(13) if v not in scope])
    assert np.ptp(logs) > 2000
    total = np.logaddexp.reduce(logs, axis=None)
    posterior = case.network().query()
    assert posterior.log_evidence == pytest.approx(total, rel=1e-13)
    for variable in range(13):
        expected = np.exp(logs - total).take(0, variable).sum()
        assert posterior[variable][0] == pytest.approx(expected, rel=1e-9)


def test_results_do_not_depend_on_threads_or_on_earlier_queries():
    def answer(network, threads):
        posterior = network.query(evidence={3: 1}, threads=threads)
        return [posterior.log_evidence, *(posterior[v][0] for v in posterior)]

    used = grid(17).network()
    first = answer(used, 1)
    assert first == answer(used, 1) == answer(grid(17).network(), 2) == answer(used, 3)


def test_slicing_keeps_to_the_memory_limit():
    network = grid(14).network()
    whole, sliced = network.plan(), network.plan(memory_limit="200 kB")
    assert whole.slices == 1
    assert whole.memory > 3 * sliced.memory
    assert sliced.slices == 2 ** len(sliced.sliced) > 1
    assert sliced.memory < 200_000 + 60_000
    assert network.query(memory_limit="200 kB")[90] == pytest.approx(network.query()[90])


def test_a_table_larger_than_the_memory_limit_does_not_slice_the_rest():
    case = grid(6)
    case.sizes.append(5000)
    case.factors.append(([36], np.arange(1.0, 5001)))
    assert case.network().plan(0, memory_limit=20_000).slices == 1


def test_a_hopeless_query_is_refused_with_its_estimate():
    network = grid(45).network()
    with pytest.raises(fh.LimitError, match=r"would take .*(years|days).*10 minutes.*time_limit"):
        network.query()
    assert network.plan().seconds > 86_400


def test_targets_without_common_evidence_need_only_their_own_ancestors():
    """Together these 780 children tie 40 causes into one table."""
    pairs = [(a, b) for a in range(40) for b in range(a)]
    tables = {**dict.fromkeys(range(40), (0.3, 0.7))}
    tables |= dict.fromkeys(pairs, (((1, 0), (0, 1)), ((0, 1), (0, 1))))
    network = Network(dict.fromkeys(tables, 2), tables, {pair: list(pair) for pair in pairs})
    posterior = network.query(evidence={0: 0})
    assert posterior[7, 3][0] == pytest.approx(0.09)
    assert posterior[7, 0][0] == pytest.approx(0.3)
    assert posterior.log_evidence == pytest.approx(math.log(0.3))


def test_impossible_evidence_is_raised_even_if_the_target_does_not_depend_on_it():
    network = Network(
        dict.fromkeys(["a", "copy", "apart"], 2),
        {"a": [0.5, 0.5], "copy": [[1, 0], [0, 1]], "apart": [0.5, 0.5]},
        {"copy": ["a"]},
    )
    for ask in (
        lambda evidence: network.query("apart", evidence),
        lambda evidence: network.joint("apart", evidence),
        lambda evidence: network.most_likely(evidence),
        lambda evidence: network.sample(1, evidence),
    ):
        with pytest.raises(fh.InputError, match="impossible"):
            ask({"a": 0, "copy": 1})


def test_many_weak_features():
    network, evidence = naive_bayes([(0.1, 0.1001)] * 400)
    assert network.query("class", evidence)["class"]["a"] == pytest.approx(0.40136, abs=1e-5)


@pytest.mark.parametrize("count", [400, 5000])
@pytest.mark.parametrize("shuffled", [False, True])
def test_strong_features_that_cancel(count, shuffled):
    likelihoods = [(0.9, 0.1)] * count + [(0.1, 0.9)] * count
    if shuffled:
        np.random.default_rng(0).shuffle(likelihoods)
    network, evidence = naive_bayes(likelihoods)
    posterior = network.query("class", evidence)
    assert posterior["class"] == pytest.approx({"a": 0.5, "b": 0.5}, abs=1e-10)
    assert posterior.log_evidence == pytest.approx(count * math.log(0.09))
    assert network.predict_proba([evidence], "class")[0] == pytest.approx([0.5, 0.5], abs=1e-10)


def test_a_likelihood_multiplies_in_and_leaves_the_network_unchanged():
    network = Network({"a": ["x", "y"]}, {"a": [0.2, 0.8]})
    for likelihood in ([0.9, 0.3], {"y": 0.3, "x": 0.9}, np.array([3, 1])):
        assert network.query("a", {"a": likelihood})["a"]["x"] == pytest.approx(Fraction(3, 7))
    assert network.query()["a"] == pytest.approx({"x": 0.2, "y": 0.8})


def test_marginal_map_differs_from_the_joint_maximum():
    network = Network.markov({"a": 2, "b": 2}, {("a", "b"): [[0, 3], [2, 2]]})
    assert network.most_likely(targets="a") == {"a": 1}
    assert network.most_likely() == {"a": 0, "b": 1}


def test_a_barren_variable_is_still_maximised():
    tables = {"a": [0.6, 0.4], "b": [[0.5, 0.5], [1, 0]]}
    assert Network({"a": 2, "b": 2}, tables, {"b": "a"}).most_likely() == {"a": 1, "b": 0}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": "wether"}, "no variable 'wether'; did you mean 'weather'"),
        ({"evidence": {"weather": "strom"}}, "no state 'strom'; did you mean 'storm'"),
        ({"evidence": {"weather": 7}}, "it has 'clear', 'rain', 'storm'"),
        ({"evidence": {"weather": [1, 2]}}, "each of 3 states, not 2"),
        ({"evidence": {"weather": {"rain": 1}}}, "each of 3 states, not 1"),
        ({"evidence": {"weather": [1, -2, 1]}}, "not negative"),
        ({"evidence": {"weather": [0, 0, 0]}}, "impossible"),
        ({"evidence": ["weather"]}, "must map variables to states"),
        ({"evidence": {"weather": "rain"}, "do": {"weather": "rain"}}, "both evidence and do"),
        ({"memory_limit": "lots"}, "like '2GB'"),
        ({"memory_limit": 2}, "memory_limit"),
        ({"threads": 0}, "threads"),
        ({"time_limit": -1}, "time_limit"),
    ],
)
def test_bad_queries_are_explained(delivery, options, message):
    with pytest.raises(fh.InputError, match=message):
        delivery.query(**options)


@pytest.mark.parametrize(
    ("tables", "parents", "message"),
    [
        ({"a": [0.5, 0.6], "b": [1, 0]}, {}, "probabilities of a sum to 1.1"),
        ({"a": [1, 0], "b": [[1, 0], [0.3, 0.3]]}, {"b": ["a"]}, "b given a=y sum to 0.6"),
        ({"a": [1.5, -0.5], "b": [1, 0]}, {}, "entry -0.5 at a=y"),
        ({"a": [math.nan, 1], "b": [1, 0]}, {}, "entry NaN"),
        ({"a": np.eye(2), "b": np.eye(2)}, {"a": ["b"], "b": ["a"]}, "cycle: a -> b -> a"),
        ({"a": np.eye(2), "b": [1, 0]}, {"a": ["a"]}, "lists a twice"),
        ({"a": [1, 0], "b": [1, 0]}, {"b": ["a"]}, r"shape \(2,\); expected \(2, 2\)"),
        ({"a": [1, 0]}, {}, "b has no table"),
        ({"a": [1, 0], "b": [1, 0]}, {"c": ["a"]}, "no variable 'c'"),
    ],
)
def test_bad_networks_are_explained(tables, parents, message):
    with pytest.raises(fh.InputError, match=message):
        Network({"a": ["x", "y"], "b": ["x", "y"]}, tables, parents)


def test_a_posterior_is_a_mapping_of_what_was_asked(delivery):
    posterior = delivery.query(["late", "traffic"], {"weather": "storm"})
    assert list(posterior) == ["late", "traffic"]
    assert "weather" not in posterior
    assert posterior.get("weather") is None
    assert "weather" not in list(delivery.query(evidence={"weather": "storm"}))
    assert posterior.bounds("late")["yes"] == (posterior["late"]["yes"],) * 2
    assert posterior.to_frame()["probability"].sum() == pytest.approx(2)
    with pytest.raises(fh.InputError, match="not among the targets"):
        posterior["weather"]


def test_networks_and_results_pickle(delivery):
    results = [delivery.query(), delivery.joint(["late", "weather"]), delivery.most_likely()]
    for result in [*results, delivery.plan()]:
        assert pickle.loads(pickle.dumps(result)) == result
    assert pickle.loads(pickle.dumps(delivery)).query() == results[0]


def test_names_stay_text_in_html_and_in_pictures():
    name = "<b>$\\frac$"
    network = Network({name: ["<i>", "$x"]}, {name: [0.5, 0.5]})
    assert "<i>" not in network.query()._repr_html_()
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    figure = network.plot()
    figure.canvas.draw()
    assert name in [text.get_text() for text in figure.axes[0].texts]
    pyplot.close(figure)


def test_threads_may_share_a_network(delivery):
    def ask(case):
        return delivery.query("late", {"weather": ["clear", "storm"][case % 2]})["late"]["yes"]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(400))) == [ask(0), ask(1)] * 200


def _log_evidence(side):
    return grid(side).network().query(threads=2).log_evidence


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_work_after_a_fork():
    expected = _log_evidence(16)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(_log_evidence, [16]).get(60) == expected


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
@pytest.mark.parametrize("threads", [1, 2])
def test_an_interrupt_stops_a_long_query(threads):
    network = grid(34).network()
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    started = time.monotonic()
    try:
        with pytest.raises(KeyboardInterrupt):
            network.most_likely(time_limit=math.inf, threads=threads)
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert time.monotonic() - started < 5
