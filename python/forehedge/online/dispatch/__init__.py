"""Dispatch. Requests and workers appear over time and space, wait a while, and are paired.

A policy is offered each `Request` and `Worker` as it appears, and a `Tick` at each multiple of its
`interval` if it has one. It answers with the pairs to match now. A worker leaves once matched or,
if the setting has a speed, drives the trip and is offered again at its end.
"""

from forehedge.online.dispatch.events import Match, Request, Tick, Worker
from forehedge.online.dispatch.problem import Problem
from forehedge.online.dispatch.rules import Batched, Greedy, Lookahead, Nearest
from forehedge.online.dispatch.session import Session
from forehedge.online.dispatch.setting import Setting
from forehedge.online.dispatch.timeline import Timeline
from forehedge.online.dispatch.values import Values

__all__ = [
    "Batched",
    "Greedy",
    "Lookahead",
    "Match",
    "Nearest",
    "Problem",
    "Request",
    "Session",
    "Setting",
    "Tick",
    "Timeline",
    "Values",
    "Worker",
]
