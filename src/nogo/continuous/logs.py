"""The expert's episodes and any others, which rules are fitted to and reported against."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from nogo.continuous.coordinates import Coordinates
from nogo.continuous.drift import fitted_drift
from nogo.continuous.episodes import evenly, joined
from nogo.continuous.result import ContinuousResult
from nogo.continuous.rule import Rule
from nogo.continuous.rules.evidence import Bag, Evidence, rich_steps
from nogo.continuous.rules.search import Selection, select
from nogo.continuous.settings import Asked, ContinuousSettings
from nogo.continuous.shown import Shown
from nogo.continuous.wording import described
from nogo.mdp.arrays import Array
from nogo.spaces.actions import Actions, BoxActions
from nogo.spaces.trajectories import Trajectories
from nogo.storage.metadata import Metadata

UNPRICED = "no challenger tested it, so it sets the two logs apart and may be only a habit"
FEATURE = "If you suspect a rule on some other quantity, give that as a feature."
_SAMPLE = 20_000  # observations that a result keeps
_EPISODES, _POINTS = 40, 4_000  # in a picture at most: more hide one another
_RIVALS = 3  # that a note names


def _traced(tables: Sequence[Array]) -> Array:
    """Some episodes' rows with each step's number, for pictures. A row of NaN ends an episode."""
    some = evenly(tables, min(_POINTS, _EPISODES * np.mean(list(map(len, tables)))))
    numbered = (np.column_stack([rows, np.arange(len(rows))]) for rows in some)
    parts = [(rows[:: 1 + len(rows) // _POINTS], np.nan * rows[:1]) for rows in numbered]
    return np.vstack([part for pair in parts for part in pair]).astype("f4")


@dataclass(frozen=True, eq=False)
class Logs:
    """``others`` break a rule or had none. A rule may use the ``chosen`` coordinates."""

    demonstrations: Sequence[Trajectories]
    others: Sequence[Trajectories]
    coordinates: Coordinates
    actions: Actions
    chosen: list[int] | None
    settings: ContinuousSettings

    @cached_property
    def tables(self) -> list[Array]:
        """The steps of each demonstration."""
        return list(map(self.coordinates.table, self.demonstrations))

    @cached_property
    def bags(self) -> list[Bag]:
        """The others, which weigh as much as one challenger."""
        paid, found = joined(self.demonstrations, "reward"), []
        usual, richest = paid.sum() / len(self.demonstrations), paid.max()
        for episode in self.others:
            rows = self.coordinates.table(episode)
            gain = abs(episode.reward.sum() - usual)
            rich = rich_steps(episode.reward, richest, gain, self.settings)[: len(rows)]
            found.append(Bag(rows, 1 / len(self.others), rich))
        return found

    def selection(
        self,
        bags: Sequence[Bag],
        starts: Sequence[Array],
        rng: np.random.Generator,
        led: Sequence[Array] = (),
        *,
        new_actions: bool = True,
    ) -> Selection:
        """Choose rules for the others and for further ``bags``. See `Evidence` for the rest."""
        known = np.array([*starts, self.tables[0][0]])
        credit = self.settings.led_credit if led else self.settings.test_credit if starts else 1
        size, bags = self.coordinates.size, [*self.bags, *bags]
        evidence = Evidence(
            self.tables, led, known, bags, size, self.settings, credit, new_actions=new_actions
        )
        finite = 0 if isinstance(self.actions, BoxActions) else self.actions.size
        return select(evidence, self.chosen, finite, rng)

    @cached_property
    def _spread(self) -> Array:
        return np.ma.masked_invalid(np.concatenate(self.tables)).std(0).filled(0)

    def worded(self, rules: Sequence[Rule]) -> list[Rule]:
        """The rules with their text, in digits that suit what the expert ranges over."""
        names = self.coordinates.names
        return [replace(r, text=described(r, names, self._spread, self.actions)) for r in rules]

    def rivals(self, selection: Selection, rules: Sequence[Rule]) -> Iterator[str]:
        """A note, if the first rule that was chosen stands and others would do as well."""
        first = self.worded([candidate.rule for candidate in selection.rules[:1]])
        if selection.rivals and first[0].text in [rule.text for rule in self.worded(rules)]:
            distinct = {tuple(rule.axes): rule for rule in selection.rivals[::-1]}
            texts = "; ".join(r.text for r in self.worded([*distinct.values()][::-1][:_RIVALS]))
            yield (
                f"In place of {first[0].text}, these would explain the episodes about as well: "
                f"{texts}. If you know which coordinates matter, name them."
            )

    def result(
        self,
        rules: Sequence[Rule],
        suspects: Sequence[Rule],
        bags: Sequence[Bag],
        met: Sequence[Trajectories],
        **figures: Any,
    ) -> ContinuousResult:
        """Return a result, with what its pictures and its predictions need from those ``met``."""
        traces, tables = {"expert": _traced(self.tables)}, [bag.rows for bag in (*self.bags, *bags)]
        for number, rule in enumerate(list(rules or suspects[:1]) or [None]):
            if gaining := [rows for rows in tables if rule is None or rule.broken(rows).any()]:
                traces[str(number)] = _traced(gaining)
        seen, size = joined(met, "observation"), len(self.coordinates.readings)
        starts = np.array([episode.observation[0] for episode in met])
        shown = Shown.of([rows[:, :size] for rows in self.tables], starts)
        figures = {"steps": 0, "expert_queries": 0, "history": [], **figures}
        return ContinuousResult(
            self.worded(rules),
            suspects=self.worded(suspects),
            sample=seen[:: 1 + len(seen) // _SAMPLE],
            _actions=self.actions,
            _drift=fitted_drift(met, self.actions),
            _coordinates=self.coordinates,
            _shown=shown,
            _traces=traces,
            **figures,
        )

    def without_simulator(self, asked: Asked, about: Metadata) -> ContinuousResult:
        """Return the rules that set the others apart from the demonstrations."""
        found = self.selection([], [], np.random.default_rng(asked["seed"]))
        rules = [replace(candidate.rule, doubt=UNPRICED) for candidate in found.rules]
        left = sum(not any(rule.broken(bag.rows).any() for rule in rules) for bag in self.bags)
        notes = [*self.rivals(found, rules)]
        if not rules:
            notes = [
                "No rule sets the two logs apart: the other episodes pass no limit that the expert "
                f"presses against. They may differ only in skill or habit. {FEATURE}"
            ]
        elif left:
            notes.append(f"Of the {len(self.others):,} other episodes, {left:,} break no rule.")
        met = [*self.demonstrations, *self.others]
        return self.result(rules, found.suspects, [], met, settings=asked, about=about, notes=notes)
