"""Live dispatch sessions."""

import copy
import pickle
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

import forehedge as fh
from forehedge.online import dispatch
from forehedge.online.dispatch import Request, Tick, Worker

SAVED = Path(__file__).parent / "saved_sessions/dispatch.json"
SETTING = dispatch.Setting(speed=4, patience=6, reach=5, cost=0.1)
AHEAD = dispatch.Lookahead(dispatch.Values.constant(20, horizon=25), 1)


def drive(session, steps, fleet=4):
    """Offers a stream full of ties. Workers come back at the first whole time after their trips."""
    made = []
    for step in steps:
        for at in range(step * 3, step * 3 + 3):
            place, end = (at * 7 % 5, at * 3 % 7), (at % 6, at * 5 % 4)
            made += session.offer(
                Request(("job", at), step, place, value=1 + at * 5 % 3, destination=end)
            )
        if step % 3 == 0:
            made += [
                m for at in range(fleet) for m in session.offer(Worker(f"w{at}", step, (at, 2)))
            ]
        made += session.offer(Tick(step))
    return made


@pytest.mark.parametrize(
    "rule", [dispatch.Nearest(), dispatch.Nearest(1), dispatch.Greedy(), dispatch.Batched(2), AHEAD]
)
def test_a_resumed_session_goes_on_as_it_would_have(rule, tmp_path):
    live = rule.start(SETTING)
    drive(live, range(20))
    live.save(tmp_path / "now.json")
    resumed = [
        dispatch.Session.load(tmp_path / "now.json"),
        pickle.loads(pickle.dumps(live)),
        copy.copy(live),
    ]
    # This file is from the first release, and must never be written again.
    resumed += [dispatch.Session.load(SAVED)] * (rule is AHEAD)
    expected = drive(live, range(20, 40))
    assert len(expected) > 10
    for session in resumed:
        assert drive(session, range(20, 40)) == expected
        assert repr(session) == repr(live)


@pytest.mark.parametrize("rule", [dispatch.Nearest(), dispatch.Batched(1)])
def test_ties_in_a_crowd_fall_the_same_way_after_saving(rule):
    live, places = (
        rule.start(dispatch.Setting(patience=9)),
        np.random.default_rng(1).integers(0, 9, (1400, 2)),
    )
    for at, place in enumerate(places[:1000]):
        live.offer(Worker(at, 0, place))
    live.offer(Tick(0))
    made = [
        [session.offer(Request(at, 1 + at // 50, place)) for at, place in enumerate(places[1000:])]
        for session in (copy.copy(live), live)
    ]
    assert made[0] == made[1]


def test_a_batch_is_matched_at_its_tick_or_else_with_the_next_offer():
    live = dispatch.Batched(30).start(dispatch.Setting(timestamps=True, patience=300))
    assert live.next_batch is None
    assert live.offer(Request("a", "2026-05-01 09:00:10", (0, 0))) == []
    assert live.offer(Worker("ann", datetime(2026, 5, 1, 9, 0, 20), (3, 4))) == []
    due = datetime(2026, 5, 1, 9, 0, 30)
    assert live.next_batch == due
    expected = [dispatch.Match("a", "ann", due, 5, 1, 20, None)]
    assert copy.copy(live).offer(Tick(due)) == expected
    assert live.offer(Request("b", np.datetime64("2026-05-01T09:01"), (0, 0))) == expected


@pytest.mark.parametrize("rule", [dispatch.Nearest(1), AHEAD])
def test_workers_move_and_parties_cancel(rule):
    live = rule.start(SETTING)
    for observation in (
        Worker("ann", 0, (0, 0)),
        Worker("bo", 0, (1, 0)),
        Worker("cy", 0, (2, 0)),
        Tick(0),
    ):
        live.offer(observation)
    live.offer(Worker("ann", 1, (50, 0)))
    live.offer(Request("gone", 1, (2, 0)))
    assert (live.cancel(worker="bo"), live.cancel(request="gone"), live.cancel(request="gone")) == (
        True,
        True,
        False,
    )
    live.offer(Request("a", 1, (0, 0)))
    live.offer(Request("b", 1, (0, 0)))
    assert [match.worker for match in live.offer(Tick(5))] == ["cy"]
    live.offer(Worker("cy", 6, (0, 0)))
    assert [match.worker for match in live.offer(Tick(6))] == ["cy"]


@pytest.mark.parametrize("rule", [dispatch.Nearest(), dispatch.Nearest(1), dispatch.Batched(1)])
def test_a_large_fleet_is_where_it_last_reported(rule):
    rng, live = np.random.default_rng(1), rule.start(dispatch.Setting(patience=1, reach=0.1))
    place_of, places = {}, iter(range(10**6))
    for now in range(6):
        left = []
        for name in rng.integers(0, 600, 2000).tolist():
            left += [place_of.pop(name)] if name in place_of else []
            if rng.random() < 0.1:
                live.cancel(worker=name)
            else:
                place_of[name] = next(places)
                live.offer(Worker(name, now, (place_of[name], 0)))
        called = {place_of.pop(name): name for name in list(place_of)[::3]}
        requests = [Request(place, now, (place, 0)) for place in [*left, *called]]
        made = [match for each in [*requests, Tick(now)] for match in live.offer(each)]
        assert {match.request: match.worker for match in made} == called


def test_a_late_position_does_not_free_a_worker_who_was_just_sent():
    live = dispatch.Batched(1).start(SETTING)
    for observation in (Worker("ann", 0, (0, 0)), Request("a", 0, (0, 0)), Request("b", 0, (1, 0))):
        live.offer(observation)
    assert len(live.offer(Worker("ann", 2, (0, 0)))) == 1
    assert live.offer(Tick(3)) == []


@pytest.mark.parametrize(
    ("observation", "message"),
    [
        (Request("late", 4, (0, 0)), "is before 5"),
        (Request("a", 7, (0, 0)), "already waiting"),
        (Request("b", 7, (0, float("nan"))), "y must be a finite number"),
        (Request("b", 7, 3), r"must be \(x, y\)"),
        (Request("b", 7, (0, 0), patience=-1), "patience must be"),
        (Request("b", "9:00", (0, 0)), "timestamps=True"),
        (Worker(["ann"], 7, (0, 0)), "hashable"),
        (Tick(1e29), "too short for a time"),
        ((7, 0, 0), "offer a dispatch.Request"),
    ],
)
def test_a_refused_offer_changes_nothing(observation, message):
    live = dispatch.Batched(2).start(SETTING)
    live.offer(Request("a", 5, (0, 0)))
    live.offer(Worker("bo", 5, (0, 0)))
    before = live.__getstate__()
    with pytest.raises(fh.InputError, match=message):
        live.offer(observation)
    assert live.__getstate__() == before


def test_a_long_session_forgets_those_who_gave_up():
    live = dispatch.Nearest().start(SETTING)
    for at in range(10_000):
        live.offer(Request(at, at, (0, 0)))
    assert len(str(live.__getstate__())) < 60_000
