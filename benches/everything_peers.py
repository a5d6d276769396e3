"""Another library's way to do a public call. Each takes the call's arguments, converted untimed."""

from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

import assignment_peers
from inference_peers import as_text, pyagrum, to_pyagrum


def _laprust(use):
    return assignment_peers.jonker_volgenant("laprust", "lapjv", *use.arguments.values())


def _batch(use):
    return assignment_peers.batched("lapcpp", "lapjv_batch", 0, use.arguments["stack"])


def _points(use):
    return lambda: assignment_peers.pot(cdist(*use.arguments.values()))()


def _transport(use):
    return assignment_peers.pot(tuple(np.array(it, float) for it in use.arguments.values()))


def _inferring(finish, use):
    network, evidence = to_pyagrum(use.function.__self__), as_text(use.arguments["evidence"])
    engine = pyagrum().LazyPropagation(network)

    def infer():
        engine.setEvidence(evidence)
        return finish(engine, network)

    return infer


def _marginals(engine, network):
    return [engine.posterior(node) for node in network.nodes()]


def _sample(use):
    network = to_pyagrum(use.function.__self__)
    return lambda: pyagrum().BNDatabaseGenerator(network).drawSamples(use.arguments["n"])


def _fit(use):
    import pandas as pd

    frame, gum = pd.DataFrame(use.arguments["frame"]), pyagrum()
    arcs = [f"{parent}->{child}" for parent, child in use.arguments["edges"]]
    structure = gum.fastBN(";".join([*frame.columns, *arcs])).dag()
    return lambda: gum.BNLearner(frame).learnParameters(structure)


def _cold_solve(use):
    import pulp

    return partial(use.arguments["problem"].solve, pulp.HiGHS(msg=False, gapRel=0))


PEERS = {
    "assign": ("laprust", _laprust),
    "linear_sum_assignment": ("laprust", _laprust),
    "assign_batch": ("lapcpp", _batch),
    "assign_points": ("POT", _points),
    "transport": ("POT", _transport),
    "Network.query": ("pyAgrum", partial(_inferring, _marginals)),
    "Network.most_likely": ("pyAgrum", partial(_inferring, lambda engine, _: engine.mpe())),
    "Network.sample": ("pyAgrum", _sample),
    "Network.fit": ("pyAgrum", _fit),
    "warmstart.Learner.solve": ("HiGHS", _cold_solve),
}
