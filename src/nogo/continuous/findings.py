"""A contest as a result: its rules, its challengers, and what should be said beside them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from nogo.continuous.contest import Contest, Standing
from nogo.continuous.drift import fitted_drift
from nogo.continuous.episodes import joined, whole
from nogo.continuous.result import ContinuousResult, Progress
from nogo.continuous.resuming import PROBE
from nogo.continuous.rule import Rule
from nogo.continuous.rules.judge import Judge
from nogo.continuous.rules.rivals import rivals
from nogo.continuous.shown import Shown
from nogo.continuous.traces import traced
from nogo.continuous.wording import number, worded
from nogo.spaces.trajectories import Trajectories
from nogo.storage.metadata import Metadata
from nogo.storage.records import attributes, to_json

_SAMPLE = 20_000  # observations
_NAMED = 6  # coordinates in a note
_SHAPE = "low high slabs ellipse actions action_low action_high"


def _unexplained(standing: Standing) -> Iterator[str]:
    judge, (rules, _, _, lawful) = standing.judge, standing.ruling
    best, level = max(judge.gains), judge.yardstick.mean
    earned = f"{number(level + best.mean)} ± {number(best.error)}"
    against = f"the best earned {earned} against its {number(level)}"
    if rules:
        if lawful and lawful.mean > judge.yardstick.bar(lawful):
            yield (
                f"A challenger that keeps these rules still beats the expert by "
                f"{number(lawful.mean)}: the expert is not optimal, or it has a further rule."
            )
    elif not judge.winning.any():
        weak = not judge.able.any()
        yield (
            f"No rule found: no challenger beat the expert by more than the noise; {against}. "
            + (
                "They fell far short, so this says little: give a larger budget."
                if weak
                else "A rule that costs the expert nothing leaves no trace."
            )
        )
    else:
        why = "no simple region separates its episodes from the demonstrations"
        if standing.suspects:
            why = "one that was kept out of the suspect regions earned about as much"
        yield (
            f"No rule found, although a challenger beat the expert by {number(best.mean)}; "
            f"{against}. But {why}, so the expert may simply not be optimal. If you suspect a "
            "rule on some quantity, give it as a feature."
        )


def _dismissed(contest: Contest, standing: Standing) -> Iterator[str]:
    """Two regions along one detour may each save little alone, and the user may know better."""
    stand = [attributes(rule, _SHAPE) for rule in standing.ruling.rules]
    dropped = [rule for rule in standing.suspects if attributes(rule, _SHAPE) not in stand]
    texts = worded(dropped, contest.coordinates, contest.demonstrations, contest.ground.actions)
    for rule in texts if stand else ():
        yield (
            f"Also suspected: {rule.text}. It is not among the rules, since no challenger was "
            "seen to gain clearly by breaking it alone."
        )


def _ambiguous(contest: Contest, standing: Standing) -> Iterator[str]:
    limits = [rule for rule in standing.ruling.rules if rule.is_limit]
    for rule in worded(limits, contest.coordinates, contest.demonstrations, contest.ground.actions):
        if names := [contest.coordinates.names[axis] for axis in rivals(standing.judge, rule)]:
            more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
            yield (
                f"The challengers that gain by {rule.text} also leave the expert's range in "
                f"{', '.join(names[:_NAMED])}{more}. The true limit may be on one of those."
            )


def _notes(contest: Contest) -> Iterator[str]:
    if (standing := contest.standing) is None:
        yield "No rule yet: the first challengers are still in training."
        return
    yield from _unexplained(standing)
    yield from _ambiguous(contest, standing)
    yield from _dismissed(contest, standing)
    if np.isnan(joined(contest.demonstrations, "reward")).any():
        yield (
            "The demonstrations have no rewards, so their return is estimated from the "
            f"challengers' steps, to within about {number(standing.paid.error)}."
        )
    if any(challenger.hurried for challenger in contest.challengers):
        yield "The time ran out before some challengers were trained. Give more minutes."
    if contest.crew.alone:
        yield f"One process did the work, since {contest.crew.alone}."


@dataclass(frozen=True, eq=False)
class Findings:
    """``fixed`` is what a resumed run must share with this one."""

    contest: Contest
    about: Metadata
    fixed: dict[str, Any]

    def _worded(self, rules: list[Rule]) -> list[Rule]:
        contest = self.contest
        return worded(rules, contest.coordinates, contest.demonstrations, contest.ground.actions)

    def _table(self, judge: Judge, rules: list[Rule]) -> list[dict[str, Any]]:
        breaking = judge.breaking(rules)
        return [
            attributes(challenger, "round kind steps")
            | {"gain": judge.gains[i].mean, "error": judge.gains[i].error}
            | {"beats": bool(judge.winning[i]), "breaks": np.flatnonzero(breaking[:, i]).tolist()}
            | {"trained_under": [rule.text for rule in self._worded(challenger.under)]}
            for i, challenger in enumerate(judge.challengers)
        ]

    def _gaining(self, judge: Judge, rule: Rule | None) -> list[Trajectories]:
        """The episodes that beat the expert and break a rule; with none, the best challenger's."""
        if rule is None:
            return list(judge.challengers[judge.gains.index(max(judge.gains))].fresh)
        episodes = [episode for challenger in judge.challengers for episode in challenger.shown]
        gains = judge.yardstick.advantages(episodes) > judge.yardstick.noise
        return [episodes[i] for i in np.flatnonzero(gains & (judge.share_in(rule, episodes) > 0))]

    def _progress(self) -> Progress:
        progress = Progress({"fixed": self.fixed, "challengers": []}, {})
        probe = self.contest.crew.probe
        progress.arrays.update(zip(PROBE, (probe.action, whole(probe), probe.reward), strict=True))
        for i, challenger in enumerate(self.contest.challengers):
            data, arrays = challenger.stored(f"{i}_")
            progress.data["challengers"].append(data)
            progress.arrays.update(arrays)
        return progress

    def result(self, *, finished: bool) -> ContinuousResult:
        """As the contest stands."""
        contest, shown = self.contest, self.contest.demonstrations
        met = [episode for c in contest.challengers for episode in (*c.fresh, *c.met)]
        history = [
            {"steps": s.steps, "epsilon": None} | {"rules": to_json(self._worded(s.ruling.rules))}
            for s in contest.standings
        ]
        rules, judged = list[Rule](), dict[str, Any]()
        if contest.standing is not None:
            judge, rules = contest.standing.judge, self._worded(contest.standing.ruling.rules)
            episodes = {
                str(i): self._gaining(judge, rule) for i, rule in enumerate(rules or [None])
            }
            judged = {
                "challengers": self._table(judge, rules),
                "expert_return": judge.yardstick.mean,
                "_traces": {
                    name: traced(some, contest.coordinates)
                    for name, some in (episodes | {"expert": list(shown)}).items()
                },
            }
        seen, starts = joined(met, "observation"), np.array([e.observation[0] for e in met])
        return ContinuousResult(
            rules,
            contest.steps,
            0,
            history,
            contest.settings,
            contest.ground.actions,
            fitted_drift(met, contest.ground.actions),
            seen[:: 1 + len(seen) // _SAMPLE],
            self.about,
            list(_notes(contest)),
            finished=finished,
            _coordinates=contest.coordinates,
            _shown=Shown.of([episode.seen for episode in shown], starts),
            _progress=self._progress(),
            **judged,
        )
