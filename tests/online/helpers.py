import pytest

import forehedge as fh

# A 99.9% interval is this much wider than the 95% one of a report.
WIDER = 3.2905 / 1.96


def agree(problem, rules, seed=0):
    """The simulation, the live sessions and the reference all make the same decisions."""
    found = fh.check(problem, rules, 2, seed=seed)
    assert {finding.status for finding in found.findings} == {"passed"}, found


def within_guarantee(problem, rule, trials=100_000, tight=False):
    """No 99.9% interval lies wholly beyond the guarantee; if `tight`, nor wholly inside it."""
    report = fh.simulate(problem, {"rule": rule}, trials, seed=7)
    score, guarantee = report["rule"], report["rule"].guarantee
    assert guarantee.failed_premise is None
    bound = guarantee.robustness if guarantee.at_error is None else guarantee.at_error
    reach = WIDER * (score.ratio_interval[1] - score.ratio) + 1e-6
    slack = score.ratio - bound if report.maximize else bound - score.ratio
    assert slack >= -reach, report
    assert not tight or slack <= reach, report
    return score


def equal_their_replays(problem, rules, trials):
    """Whatever shortcut the simulation takes, each trial scores what a live session does."""
    report = fh.simulate(problem, rules, trials, seed=1, keep=True, threads=1)
    for name, score in report.items():
        replayed = [report.replay(name, trial).value for trial in range(trials)]
        assert score.values == pytest.approx(replayed, rel=1e-12), name
