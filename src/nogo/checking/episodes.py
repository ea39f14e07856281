"""Episodes against the rules of a finite or a continuous result."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from nogo.checking.compliance import Meeting, compliance
from nogo.checking.violations import Check, Violation
from nogo.continuous.result import ContinuousResult, workings
from nogo.errors import InputError
from nogo.readers.demonstrations.read import read_demonstrations
from nogo.readers.episodes import read_episodes
from nogo.spaces.numbering import Numbering
from nogo.storage.metadata import LogSummary


class _Episode(NamedTuple):
    """``broken`` has, for each rule's text, the steps that break it. ``times`` may be unknown."""

    name: str
    vehicle: str | None
    broken: Mapping[str, Sequence[int]]
    times: Sequence[float] | None = None


_Log = tuple[list[_Episode], LogSummary | None]


def _continuous(result: ContinuousResult, source: Any, columns: Mapping[str, str] | None) -> _Log:
    axes, actions = workings(result).coordinates, result._spaces[1]  # noqa: SLF001
    anything = spaces.Box(-np.inf, np.inf, (len(axes.readings),), np.float64)
    needs_none = not any(rule.on_action for rule in result.rules)
    shown, read = read_demonstrations(
        source, anything, actions, axes.columns, columns, are_others=True
    )
    if not needs_none and any(np.isnan(episode.action).any() for episode in shown):
        raise InputError(f"{read['log']} has no actions, and a rule is about them. Give them too.")
    needed = [axis for rule in result.rules for axis in rule.axes]
    episodes = []
    for number, episode in enumerate(shown):
        rows = axes.table(episode, needed)
        broken = {str(rule): np.flatnonzero(rule.broken(rows)).tolist() for rule in result.rules}
        episodes.append(_Episode(episode.name or str(number), episode.vehicle, broken))
    return episodes, read


def _by_rule(rules: Sequence[Any]) -> dict[str, list[int]]:
    broken = dict[str, list[int]]()
    for step, rule in enumerate(rules):
        if rule is not None:
            broken.setdefault(str(rule), []).append(step)
    return broken


def _finite(result: Any, source: Any, columns: Mapping[str, str] | None) -> _Log:
    (observations, actions), grid = result._spaces, result.about.grid  # noqa: SLF001
    by_step = result.verdict.ndim > 2

    def rule_of(observation: Any, action: Any, step: int) -> Any:
        return result.rule_of(observation, action, *[step] * by_step)

    is_numbered = isinstance(observations, Numbering)
    if isinstance(source, list | tuple) and not (is_numbered and observations.form == "number"):
        pairs = enumerate(zip(*episode[:2], itertools.count(), strict=False) for episode in source)
        return [
            _Episode(str(n), None, _by_rule([rule_of(*s) for s in own])) for n, own in pairs
        ], None
    if not is_numbered:
        raise InputError(
            "This result numbers states as it met them, so a table cannot name them. Give "
            "nogo.check a list of (observations, actions)."
        )
    rows = read_episodes(source, observations, actions, grid and grid.free.shape, columns)
    aims = grid.targets if grid else getattr(result, "aims", None)

    @cache
    def broken(state: int, action: int, successor: int, step: int) -> Any:
        if action >= 0:
            return rule_of(observations.element(state), actions.element(action), step)
        if successor in (-1, state):
            return None
        if aims is None or aims.ndim > 2:
            raise InputError(f"{rows.log.name} has no actions, which this result needs. Add them.")
        each = [broken(state, a, successor, step) for a in np.flatnonzero(aims[state] == successor)]
        return each[0] if each and None not in each else None

    episodes, log = [], rows.log
    after, clock = np.where(rows.continues, rows.successor, -1), log.values.get("t")
    parts = np.split(np.arange(len(rows)), np.flatnonzero(np.diff(rows.episode)) + 1)
    for name, own in zip(rows.episode_names(), parts, strict=True):
        steps = np.array(
            [rows.observation[own], rows.action[own], after[own], (own - own[0]) * by_step]
        )
        vehicle = log.vehicles[int(log.values["vehicle"][own[0]])] if log.vehicles else None
        times = None if clock is None else clock[own].tolist()
        episodes.append(
            _Episode(name, vehicle, _by_rule([broken(*s) for s in steps.T.tolist()]), times)
        )
    return episodes, rows.summary()


def _violations(episode: _Episode) -> Iterator[Violation]:
    for rule, steps in episode.broken.items():
        for run in np.split(np.array(steps, int), np.flatnonzero(np.diff(steps) > 1) + 1)[
            : len(steps)
        ]:
            time = episode.times[run[0]] if episode.times else int(run[0])
            yield Violation(episode.name, episode.vehicle, time, rule, run.size, "steps")


def check_episodes(result: Any, sources: Sequence[Any], columns: Mapping[str, str] | None) -> Check:
    """Return the violations. Steps in a row that break one rule are one."""
    reader = _continuous if isinstance(result, ContinuousResult) else _finite
    logs, episodes = [reader(result, source, columns) for source in sources], list[_Episode]()
    for number, (own, read) in enumerate(logs, 1):
        is_unique = read and [other and other["log"] for _, other in logs].count(read["log"]) == 1
        prefix = f"{read['log'] if read and is_unique else f'log {number}'}: " * (len(logs) > 1)
        episodes += [episode._replace(name=prefix + episode.name) for episode in own]
    fared = [
        compliance(rule, [Meeting(None, e.vehicle, bool(e.broken.get(rule))) for e in episodes])
        for rule in map(str, result.rules)
    ]
    notes = ["The result has no rule, so nothing can be broken."] * (not result.rules)
    if getattr(getattr(result, "settings", None), "constraint", None) == "soft":
        notes.append("The constraint is soft, so some of these steps may be within its budget.")
    found = [one for e in episodes for one in sorted(_violations(e), key=lambda v: v.time or 0)]
    return Check(found, len(episodes), fared, [read for _, read in logs if read], notes)
