"""Names and states as people give them: matched where that is safe, and otherwise refused."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import forehedge as fh
from forehedge.inference import Network
from inference.networks import EXAMPLES

DELIVERY = fh.read_network(EXAMPLES / "delivery.bif")
STATES = {"rain": ["yes", "no"], "grass": ["wet", "dry"]}


def garden(rain, grass):
    return Network(STATES, {"rain": rain, "grass": grass}, {"grass": ["rain"]})


def test_a_pandas_table_goes_by_its_labels():
    grass = pd.DataFrame({"dry": [0.8, 0.1], "wet": [0.2, 0.9]}, index=["no", "yes"])
    network = garden(pd.Series({"no": 0.7, "yes": 0.3}), grass)
    assert network.table("rain").tolist() == [0.3, 0.7]
    assert network.table("grass").tolist() == [[0.9, 0.1], [0.2, 0.8]]
    assert garden(pd.Series([0.4, 0.6]), grass).table("rain").tolist() == [0.4, 0.6]
    with pytest.raises(fh.InputError, match="where the states of rain belong"):
        garden([0.5, 0.5], grass.T)


def test_a_set_cannot_order_the_axes_of_a_table():
    with pytest.raises(fh.InputError, match="need an order"):
        Network.markov(STATES, [({"rain", "grass"}, [[1, 2], [3, 4]])])


@pytest.mark.parametrize("weights", [(1, 2, 3), pd.Series({"storm": 3, "clear": 1, "rain": 2})])
def test_a_likelihood_may_be_a_tuple_or_a_series(weights):
    assert DELIVERY.query(None, {"weather": weights}) == DELIVERY.query(
        None, {"weather": [1, 2, 3]}
    )


def test_long_numbers_that_one_float_stands_for_are_different_states():
    network = Network({"id": [str(2**53), "other"]}, {"id": [0.5, 0.5]})
    assert network.query("id", {"id": 2**53})["id"][str(2**53)] == 1
    with pytest.raises(fh.InputError, match="has no state"):
        network.query("id", {"id": 2**53 + 1})


def test_names_that_are_the_same_as_text_are_not_saved(tmp_path):
    with pytest.raises(fh.InputError, match='both "1" as text'):
        Network({"a": [1, "1"]}, {"a": [0.5, 0.5]}).save(tmp_path / "net.bif")


def test_a_header_that_could_be_two_things_is_refused():
    with pytest.raises(fh.InputError, match="both fit weather"):
        DELIVERY.predict_proba({"Weather": ["rain"], "WEATHER": ["storm"]}, "late")
    network = Network({"x1": 2, "x11": 2}, {"x1": [0.5, 0.5], "x11": [0.5, 0.5]})
    with pytest.raises(fh.InputError, match="did you mean 'x11'"):
        network.log_likelihood({"x1": [0], "x1.1": [0]})


def test_fit_reads_untidy_data_as_it_does_clean_data():
    edges = [("rush_hour", "late")]
    clean = {"rush_hour": ["yes", "no", "no", None, None, None], "late": list("abbaab")}
    untidy = {"Rush Hour": ["yes", " no", "no ", "?", " ", pd.NA], " late": list("abbaab")}
    expected = Network.fit(clean, edges)
    for states in (None, {"rush_hour": ["no", "yes"]}):
        assert Network.fit(untidy, edges, states=states).query() == expected.query()


def test_fit_asks_whether_letter_case_tells_states_apart():
    data = {"gene": ["aa", "AA", "aa"]}
    with pytest.raises(fh.InputError, match="both 'aa' and 'AA'"):
        Network.fit(data, [])
    for states, table in ((["aa"], [1]), (["aa", "AA"], [2 / 3, 1 / 3])):
        fitted = Network.fit(data, [], states={"gene": states}, prior=0)
        assert fitted.table("gene") == pytest.approx(table)


@pytest.mark.parametrize("states", [[None, "x"], [(0, 1), (1, 2)], [1, "x"]])
@pytest.mark.parametrize("frame", ["pandas", "dict"])
def test_draws_keep_states_of_any_kind(states, frame):
    drawn = Network({"a": states}, {"a": [0.5, 0.5]}).sample(50, seed=1, frame=frame)
    assert set(drawn["a"]) == set(states)
    assert drawn.attrs["seed"] == 1


def test_draws_need_no_pandas():
    script = f"""
import sys
sys.modules["pandas"] = None
import forehedge as fh
print(*fh.read_network({str(EXAMPLES / "delivery.bif")!r}).sample(5, seed=1)["late"])
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert np.array_equal(printed.split(), DELIVERY.sample(5, seed=1)["late"])
