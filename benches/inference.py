"""Exact inference beside pyAgrum, cotengra and numpy, on one thread unless a column says all.

python benches/inference.py [TABLE [NETWORK ...]], where TABLE is one of those in `TABLES`.
"""

import gzip
import math
import os
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np

import forehedge as fh
import inference_models as models
import inference_peers as peers
from harness import Measurement, duration, hardware, measure, print_header, print_row, verdict

TIMEOUT = float(os.environ.get("PEER_TIMEOUT", 20))
ROW_TARGETS = {
    "alarm": "HYPOVOLEMIA",
    "insurance": "Accident",
    "hepar2": "Cirrhosis",
    "andes": "GOAL_2",
}
UNSEEN = {"random-120": (120, 14, 1), "random-600": (600, 10, 2)}


def timed(contender, *instance, **options):
    options = {"seconds": 0.15, "timeout": TIMEOUT, **options}
    return measure(contender, partial(list, [instance]), **options)


def fastest(results):
    finished = [result for result in results if isinstance(result, Measurement)]
    return min(finished, key=lambda result: result.seconds) if finished else results[0]


def compared(ours, theirs, target, tolerance=1e-9):
    """The peer's time and the ratio, once the answers agree."""
    if isinstance(theirs, str):
        return theirs[:24], ""
    if theirs.answers[0] is not None:
        assert np.allclose(
            ours.answers[0][: len(theirs.answers[0])], theirs.answers[0], atol=tolerance
        )
    return duration(theirs.seconds), verdict(theirs.seconds / ours.seconds, target)


def load(name, case="leaves"):
    if name in UNSEEN:
        return models.random_bayesian(*UNSEEN[name])
    return fh.read_network(models.bnlearn_file(name)), models.bnlearn_cases(name)[case]["evidence"]


def our_marginals(instance, threads):
    """The call is timed once, on a network that has never been asked anything."""

    def all_marginals(network, evidence):
        posterior = network.query(evidence=evidence, threads=threads)
        return [list(posterior[name].values()) for name in posterior]

    all_marginals(*load(*instance))
    return partial(all_marginals, *load(*instance))


def their_marginals(instance, engine):
    network, evidence = load(*instance)
    copy, evidence = peers.to_pyagrum(network), peers.as_text(evidence)
    hidden = [name for name in map(str, network.variables) if name not in evidence]

    def call():
        inference = getattr(peers.pyagrum(), engine)(copy)
        inference.setEvidence(evidence)
        inference.makeInference()
        return [inference.posterior(name) for name in hidden]

    return call


def flat(_, marginals):
    return np.concatenate([m.toarray() if hasattr(m, "toarray") else m for m in marginals])


def marginals(names, case="leaves"):
    print_header(
        [f"all marginals, evidence: {case}", "forehedge", "all threads", "pyAgrum", "ratio"]
    )
    ratios = []
    for name in names or [*models.bnlearn_names()[6:], *UNSEEN]:
        copies = partial(list, [(name, case)] * 9)
        ours, threaded = (
            measure(partial(our_marginals, threads=threads), copies, seconds=0, summarize=flat)
            for threads in (1, None)
        )
        engines = [partial(their_marginals, engine=engine) for engine in peers.ENGINES]
        theirs = fastest([timed(engine, name, case, summarize=flat) for engine in engines])
        cells = [duration(ours.seconds), duration(threaded.seconds)]
        print_row([name, *cells, *compared(ours, theirs, 5)])
        ratios += [] if isinstance(theirs, str) else [theirs.seconds / ours.seconds]
    if ratios:
        print(
            "\ngeometric mean where pyAgrum finished:", verdict(np.exp(np.log(ratios).mean()), 10)
        )


def our_run(instance):
    network, evidence = load(*instance)
    network.plan(evidence=evidence)
    return lambda: network.query(evidence=evidence, threads=1).log_evidence


def numpy_run(instance):
    network, evidence = load(*instance)
    return peers.numpy_marginals(network.plan(evidence=evidence))


def same_plan(names):
    print_header(["the same plan, leaves observed", "forehedge", "MB", "numpy", "ratio"])
    for name in names or ["link", "munin1", "munin", "barley"]:
        ours, theirs = timed(our_run, name), timed(numpy_run, name)
        print_row([name, duration(ours.seconds), f"{ours.peak_mb:.0f}", *compared(ours, theirs, 3)])


def repeated_call(instance, engine=None):
    name, target = instance
    network, leaves = load(name)
    rows = network.sample(200, seed=1)[list(leaves)].to_dict("records")
    hidden = [target] if target else [v for v in network.variables if v not in leaves]
    shown, cases = hidden[0], cycle(rows)
    if engine is None:
        return lambda: list(network.query(target, next(cases), threads=1)[shown].values())
    inference = getattr(peers.pyagrum(), engine)(peers.to_pyagrum(network))
    inference.setEvidence(rows[0])
    inference.setTargets(set(hidden))

    def call():
        inference.updateEvidence(next(cases))
        inference.makeInference()
        return inference.posterior(shown).tolist()

    return call


def repeated(names):
    print_header(["repeated query, new values of the leaves", "forehedge", "pyAgrum", "ratio"])
    for name in names or ["alarm", "hepar2"]:
        for target in (ROW_TARGETS[name], None):
            ours = timed(repeated_call, name, target)
            engines = [partial(repeated_call, engine=engine) for engine in peers.ENGINES]
            theirs = fastest([timed(engine, name, target) for engine in engines])
            cells = compared(ours, theirs, 100 if name == "alarm" else 2)
            print_row([f"{name}, {target or 'all marginals'}", duration(ours.seconds), *cells])


def rows_of(name, count, columns):
    """Sampled rows of the leaves, or of all columns with a tenth of the cells missing."""
    network, leaves = load(name)
    frame = network.sample(count, seed=2).drop(columns=ROW_TARGETS[name])
    if columns == "leaves":
        return network, frame[[leaf for leaf in leaves if leaf in frame]]
    return network, frame.mask(np.random.default_rng(2).random(frame.shape) < 0.1)


def our_rows(instance, threads=1, as_text=False):
    network, frame = rows_of(*instance)
    frame = frame.astype("str") if as_text else frame
    return lambda: network.predict_proba(
        frame, ROW_TARGETS[instance[0]], missing="unobserved", threads=threads
    )


def cotengra_rows(instance):
    network, frame = rows_of(*instance)
    codes = {name: frame[name].cat.codes.to_numpy() for name in frame}
    calls = peers.cotengra_rows(network, codes, ROW_TARGETS[instance[0]])
    return min(calls, key=lambda call: timeit.timeit(call, number=1))


def pyagrum_rows(instance):
    network, frame = rows_of(*instance)
    rows = [{k: x for k, x in row.items() if x == x} for row in frame[:100].to_dict("records")]
    target, inference = (
        ROW_TARGETS[instance[0]],
        peers.pyagrum().LazyPropagation(peers.to_pyagrum(network)),
    )
    inference.setTargets({target})
    set_evidence = inference.updateEvidence if instance[2] == "leaves" else inference.setEvidence

    def one(row):
        set_evidence(row)
        return inference.posterior(target).tolist()

    return lambda: list(map(one, rows))


def rows(names):
    print_header(
        [
            "10,000 rows",
            "forehedge",
            "from text",
            "all threads",
            "cotengra",
            "ratio",
            "pyAgrum",
            "ratio",
        ]
    )
    for instance in (
        (name, 10_000, columns) for name in names or ROW_TARGETS for columns in ("leaves", "gaps")
    ):
        options = [{}, {"as_text": True}, {"threads": None}]
        ours = [timed(partial(our_rows, **own), *instance) for own in options]
        theirs = timed(pyagrum_rows, *instance)
        if isinstance(theirs, Measurement):
            # It answers the rows one by one, so a hundred of them are timed.
            theirs = Measurement(100 * theirs.seconds, theirs.answers, theirs.peak_mb)
        batched = timed(cotengra_rows, *instance, timeout=3 * TIMEOUT)
        cells = [*compared(ours[0], batched, 2), *compared(ours[0], theirs, 100)]
        print_row(
            [f"{instance[0]}, {instance[2]}", *(duration(own.seconds) for own in ours), *cells]
        )


def scaling(names):
    print_header(["rows with a tenth of the cells missing", "rows", "time", "a row", "MB"])
    for name in names or ["alarm"]:
        for count in (10**4, 10**5, 10**6):
            ours = timed(our_rows, name, count, "gaps")
            cells = [duration(ours.seconds), duration(ours.seconds / count), f"{ours.peak_mb:.0f}"]
            print_row([name, f"{count:,}", *cells])


def command(names):
    print_header(["`infer --data`, a tenth of the cells missing", "rows", "time", "a row"])
    for name in names or ["alarm"]:
        header, body = rows_of(name, 10**5, "gaps")[1].to_csv(index_label="id").split("\n", 1)
        for copies in (1, 10):
            with tempfile.TemporaryDirectory() as folder:
                data, count = Path(folder, "rows.csv"), copies * 10**5
                data.write_text(f"{header}\n{body * copies}")
                call = [sys.executable, "-m", "forehedge", "infer", models.bnlearn_file(name)]
                call += ["--data", data, "--target", ROW_TARGETS[name], "--threads", "1"]
                started = time.perf_counter()
                subprocess.run(call, stdout=subprocess.DEVNULL, check=True)
                seconds = time.perf_counter() - started
            print_row([name, f"{count:,}", duration(seconds), duration(seconds / count)])


def loader(instance, ours):
    read = fh.read_network if ours else peers.pyagrum().loadBN
    return lambda: read(instance[0]) and None


def loading(names):
    print_header(["loading plain BIF", "forehedge", "pyAgrum", "ratio"])
    with tempfile.TemporaryDirectory() as folder:
        for name in names or [
            "asia",
            "alarm",
            "hepar2",
            "andes",
            "link",
            "barley",
            "munin",
            "diabetes",
        ]:
            path = Path(folder, f"{name}.bif")
            path.write_bytes(gzip.decompress(models.bnlearn_file(name).read_bytes()))
            ours, theirs = (timed(partial(loader, ours=own), str(path)) for own in (True, False))
            print_row([name, duration(ours.seconds), *compared(ours, theirs, 5)])


def uai(names):
    print_header(
        ["UAI model, all threads, 4 GB", "planning", "expected", "running", "MB", "largest error"]
    )
    for name in names or models.uai_names():
        network, evidence, published = models.uai_model(name)
        started = time.perf_counter()
        plan = network.plan(evidence=evidence, memory_limit="4GB")
        planned = time.perf_counter()
        posterior = network.query(evidence=evidence, memory_limit="4GB", time_limit=math.inf)
        times = map(duration, (planned - started, plan.seconds, time.perf_counter() - planned))
        error = max(np.abs(posterior.array(v) - published[v]).max() for v in posterior)
        print_row(
            [
                name,
                *times,
                f"{plan.memory / 1e6:.0f}",
                f"{error:.0e}" + " (wrong)" * int(error > 1e-6),
            ]
        )


TABLES = {
    "marginals": marginals,
    "prior": partial(marginals, case="none"),
    "tenth": partial(marginals, case="random10"),
    "same-plan": same_plan,
    "repeated": repeated,
    "rows": rows,
    "scaling": scaling,
    "command": command,
    "loading": loading,
    "uai": uai,
}

if __name__ == "__main__":
    print(hardware())
    for table in sys.argv[1:2] or TABLES:
        TABLES[table](sys.argv[2:])
