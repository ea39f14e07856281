"""A run as a result: its rules, its challengers, and what should be said beside them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from nogo.continuous.challengers.mismatch import mismatches
from nogo.continuous.challengers.probe import Probe
from nogo.continuous.challengers.rounds import Rounds, Standing
from nogo.continuous.episodes import joined, whole
from nogo.continuous.logs import FEATURE
from nogo.continuous.result import ContinuousResult, Progress
from nogo.continuous.resuming import PROBE
from nogo.continuous.settings import AskedOfDemonstrations
from nogo.continuous.wording import number
from nogo.errors import warn
from nogo.storage.metadata import Metadata
from nogo.storage.records import attributes, to_json

_FAR_SHORT = 0.2  # of the expert's return: challengers that miss more have shown nothing


def _outcome(standing: Standing) -> Iterator[str]:
    """Why there is no rule, or what the rules leave unexplained."""
    trial, ruling = standing.trial, standing.ruling
    best, level = max(trial.gains), trial.baseline.mean
    earned = (
        f"earned {number(level + best.mean)} ± {number(best.error)} against its {number(level)}"
    )
    if ruling.rules:
        if ruling.lawful > trial.baseline.least:
            yield (
                f"A challenger that breaks no rule still beats the expert by "
                f"{number(ruling.lawful)}: the expert is not optimal, or it has a further rule."
            )
    elif trial.winning.any():
        yield (
            f"Something beats the expert, and no rule explains it: the best challenger {earned}. "
            f"The expert may simply not be optimal. {FEATURE}"
        )
    else:
        why = "A rule that costs the expert nothing leaves no trace."
        if best.mean < -_FAR_SHORT * abs(level):
            why = "That is far short, so it says little: give a larger budget."
        yield f"Nothing beats the expert, so no rule shows: the best challenger {earned}. {why}"


@dataclass(frozen=True, eq=False)
class Findings:
    """``fixed`` is what a resumed run must share with this one."""

    rounds: Rounds
    probe: Probe
    asked: AskedOfDemonstrations
    about: Metadata
    fixed: dict[str, Any]

    def _notes(self, standing: Standing | None, finished: bool) -> Iterator[str]:
        logs = self.rounds.logs
        if standing is None:
            why = "were not trained in time" if finished else "are still in training"
            yield f"Nothing is known yet: the first challengers {why}."
        else:
            yield from _outcome(standing)
            yield from logs.rivals(standing.selection, standing.ruling.rules)
            if np.isnan(joined(logs.demonstrations, "reward")).any():
                yield (
                    "The demonstrations have no rewards, so their return is estimated from the "
                    f"challengers' steps, to within about {number(standing.paid.error)}."
                )
        if any(challenger.hurried for challenger in self.rounds.portfolio.challengers):
            yield "The time ran out on some challengers, which do not count. Give more minutes."
        if self.probe.alone:
            yield f"One process did the work, since {self.probe.alone}."

    def _challengers(self, standing: Standing) -> list[dict[str, Any]]:
        trial, rim = standing.trial, self.rounds.logs.settings.grazing
        entering = [trial.entering(rule) for rule in standing.ruling.cores]
        return [
            attributes(challenger, "round stage kind steps")
            | {"gain": trial.gains[i].mean, "error": trial.gains[i].error}
            | {"beats": bool(trial.winning[i])}
            | {"breaks": [k for k, own in enumerate(entering) if own[i].mean() > rim / 2]}
            | {"trained_under": [rule.text for rule in self.rounds.logs.worded(challenger.under)]}
            for i, challenger in enumerate(trial.challengers)
        ]

    def _progress(self) -> Progress:
        progress, probe = Progress({"fixed": self.fixed, "challengers": []}, {}), self.probe.episode
        progress.arrays.update(zip(PROBE, (probe.action, whole(probe), probe.reward), strict=True))
        for i, challenger in enumerate(self.rounds.portfolio.challengers):
            data, arrays = challenger.stored(f"{i}_")
            progress.data["challengers"].append(data)
            progress.arrays.update(arrays)
        return progress

    def _result(self, *, finished: bool) -> ContinuousResult:
        logs, standings = self.rounds.logs, self.rounds.standings
        every, last = self.rounds.portfolio.challengers, standings[-1] if standings else None
        met = [self.probe.episode, *(e for c in every for e in (*c.fresh, *c.met))]
        history = [
            {"steps": self.probe.steps + s.steps, "epsilon": None}
            | {"rules": to_json(logs.worded(s.ruling.rules))}
            for s in standings
        ]
        figures: dict[str, Any] = {
            "steps": self.probe.steps + sum(challenger.steps for challenger in every),
            "history": history,
            "settings": self.asked,
            "about": self.about,
            "notes": list(self._notes(last, finished)),
            "finished": finished,
            "_progress": self._progress(),
        }
        if last is None:
            return logs.result([], [], [], met, **figures)
        figures |= {
            "challengers": self._challengers(last),
            "beaten": bool(last.trial.winning.any()),
            "expert_return": last.trial.baseline.mean,
        }
        suspects = [*last.ruling.suspects, *last.selection.suspects]
        return logs.result(last.ruling.rules, suspects, last.trial.bags(), met, **figures)

    def results(self) -> Iterator[ContinuousResult]:
        """Run, and yield the result so far after each challenger and each round."""
        for judged in self.rounds.run():
            if judged and len(self.rounds.standings) == 1:
                for message in mismatches(
                    self.rounds.standings[0], self.rounds.logs.demonstrations
                ):
                    warn(message)
            yield self._result(finished=False)
        yield self._result(finished=True)
