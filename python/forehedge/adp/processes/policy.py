"""Training and playing a policy for a process, whatever form its values have."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from forehedge._core import adp as core
from forehedge.adp.plots import plot_states
from forehedge.adp.processes.exact import check_same_periods
from forehedge.adp.processes.playing import Nature, Situation
from forehedge.adp.processes.process import Process
from forehedge.adp.randomness.draws import Batch, Floats
from forehedge.adp.rules import Chooser
from forehedge.adp.trained import Settings, TrainedPolicy
from forehedge.arguments import is_iterable
from forehedge.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_EXPLORATION = 2


class Lesson(NamedTuple):
    """`state` began `period` after `post`, one of `options`, and proved to be worth `value`."""

    post: Hashable
    period: int
    state: Hashable
    value: float
    options: Sequence[Hashable]

    def period_of_post(self, process: Process) -> int:
        return self.period - 1 if process.periods else 0


class ProcessPolicy(TrainedPolicy):
    model: Process
    default_explore = 0.2
    waits_for_the_end = False
    """Whether a path's states are valued only once it is over, from the last one back."""

    def __init__(self, model: Any, settings: Settings) -> None:
        if not isinstance(model, Process):
            raise InputError(
                f"{type(settings.values).__name__} tries every action, so it needs a Process. For "
                "resources use PiecewiseLinear, Linear, Ridge or Cuts"
            )
        settings.refuse("a Process has no linear programs", "solver")
        super().__init__(model, settings, model.sign)
        self._lock = threading.Lock()

    def futures(self, period: int, posts: Sequence[Hashable]) -> Floats:
        """The learned value of post-decision states of `period`; NaN where there is none yet."""
        raise NotImplementedError

    def take(self, lesson: Lesson) -> None:
        raise NotImplementedError

    def end_path(self, is_last: bool) -> None:
        """A chance to fit to all the lessons so far."""

    def detour(self, period: int, posts: Sequence[Hashable], share: float) -> int:
        """Which action to explore, given a uniform draw."""
        return int(share * len(posts))

    def totals(self, process: Process, period: int, state: Hashable) -> Floats:
        """The reward and the learned future of each action."""
        _, rewards, posts = process.choices(period, state)
        if process.next_period(period) is None or not posts:
            return rewards
        return rewards + process.discount * self.futures(period, posts)

    def best(self, process: Process, period: int, state: Hashable) -> tuple[int, float]:
        """The best action and its total, among those that something is known of, if any."""
        totals = self.totals(process, period, state)
        if not totals.size:
            return -1, 0.0
        choice = int(totals.argmax())
        if totals[choice] != totals[choice]:
            is_unknown = np.isnan(totals)
            rewards = process.choices(period, state).rewards
            totals = rewards if is_unknown.all() else np.where(is_unknown, -np.inf, totals)
            choice = int(totals.argmax())
        return choice, totals.item(choice)

    def learn(self, iterations: range, report: Callable[[], None]) -> None:
        try:
            for iteration in iterations:
                batch = Batch.of(self.seed, range(iteration, iteration + 1), is_training=True)
                self._rewards.append(self._follow(batch))
                self.end_path(is_last=False)
                report()
        finally:
            self.end_path(is_last=True)

    def _follow(self, batch: Batch) -> float:
        process, nature = self.model, Nature(self.model, batch)
        explore = self.default_explore if self.settings.explore is None else self.settings.explore
        mood, *shares = core.uniforms(batch, _EXPLORATION, process.path_length + 1).tolist()
        if self.settings.explore is None:
            # Exploring now and then never gets far where the best known action ends the path.
            explore = 1.0 if mood < explore / 2 else explore / 2
        total, post = 0.0, None
        posts: Sequence[Hashable] = ()
        path: list[tuple[Lesson, float | None]] = []
        for step, (period, share) in enumerate(zip(process.path_periods(), shares, strict=True)):
            state = nature.following(period, post) if step else nature.first()
            best, value = self.best(process, period, state)
            lesson = Lesson(post, period, state, value, posts)
            if step and not (self.settings.double_pass or self.waits_for_the_end):
                self.take(lesson)
            _, rewards, posts = process.choices(period, state)
            if not posts:
                path.append((lesson, None))
                break
            choice = self.detour(period, posts, share / explore) if share < explore else best
            total += process.discount**step * rewards.item(choice)
            path.append((lesson, rewards.item(choice) if choice == best else None))
            post = posts[choice]
        if self.settings.double_pass or self.waits_for_the_end:
            self._go_back(path[1:])
        return total

    def _go_back(self, path: list[tuple[Lesson, float | None]]) -> None:
        """A double pass learns from the rewards that followed, as far as no step explored."""
        later = None
        for lesson, reward in reversed(path):
            if reward is None or later is None or not self.settings.double_pass:
                later = self.best(self.model, lesson.period, lesson.state)[1]
            else:
                later = reward + self.model.discount * later
            self.take(lesson._replace(value=later))

    def chooser(self, process: Process) -> Chooser:
        def choose(period: int, state: Hashable) -> int:
            with self._lock:
                return self.best(process, period, state)[0]

        check_same_periods(self.model, process)
        return choose

    def decide(self, state: Hashable, period: int = 0) -> Any:
        """The action to take."""
        return self.model.session(self).offer(Situation(period, state))

    def value_after(self, post: Hashable, period: int = 0) -> float:
        """The learned total of the periods after `period`; NaN if nothing is known of `post`."""
        period = self.model.checked_period(period)
        if not isinstance(post, Hashable):
            raise InputError(f"a state must be hashable, such as a tuple, not {post!r:.40}")
        if self.model.next_period(period) is None:
            return 0.0
        with self._lock:
            return self.model.sign * self.futures(period, [post]).item()

    def plot_values(
        self, posts: Iterable[Hashable], period: int = 0, *, ax: Axes | None = None
    ) -> Axes:
        """The learned value of these post-decision states."""
        if not is_iterable(posts):
            raise InputError(f"posts must be a list of states, not {posts!r:.40}")
        listed = list(posts)
        worths = [self.value_after(post, period) for post in listed]
        values = dict(zip(listed, worths, strict=True))
        kind = "reward" if self.model.sign > 0 else "cost"
        return plot_states(values, f"{kind} to come after period {period}", ax)
