"""The settings of the method for continuous observations, and what a run was asked."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NotRequired, Self, TypedDict

from nogo.errors import InputError, number_in, whole_number


def _share(default: float) -> Any:
    return field(default=default, metadata={"most": 1.0})


@dataclass(frozen=True)
class ContinuousSettings:
    """The tuned numbers of `learn_continuous` and `infer_continuous`. All are above 0.

    Attributes:
        most_rules: as many as a person will read.
        least_bags: that must be left to look for a further rule.
        least_stay: steps of a bag in a further rule or a shape. A mere gap has fewer.
        bag_nats: what explaining all the bags is worth. It pays for no more than a plain limit.
        test_credit: a factor on that for a first rule which challengers will test.
        led_credit: the same with an expert on call, whose recoveries also outline the rule.
        parameter_nats: the cost of one fitted number, which is then known to 1 part in 20.
        lapse_share: of the expert's episodes may break a rule.
        lapse_nats: the cost of each twentieth that does, so that a tail is not cut off.
        binding_episodes: the most that count as evidence that a rule binds, since they are alike.
        binding_slack: the slack at which a rule is as likely to bind as not.
        loosest_slack: of a first rule with no parameters. A gait touches its limit once a stride.
        least_slack: is added to any slack, so that exact ties do not count as endless evidence.
        range_share: of its range, over which an expert's extremes spread where nothing binds.
        hole_share: the same for a region that it can pass on either side, as few habits make one.
        tight_slack: a rule that binds more tightly is no better than a simpler one that has this.
        width_nats: the worth of forbidding e times as many steps, among rules for the same bags.
        room: left for the expert's next episode, in spacings of its closest approaches.
        tolerance: of its way to the limit is left too, for others who keep the same rule.
        start_room: by how much starts that were not yet seen may lie further out.
        fringe: of an episode at either end, in which the expert presses against nothing.
        fitted_steps: of the bags in a search. Twice as many are the expert's; more only slow it.
        most_forms: of one family that are searched. It takes in all pairs of nine coordinates.
        population: of the search for one form's parameters.
        standard_errors: by which a gain or a price must exceed 0.
        least_gain: of the return. A little more training buys any expert so much.
        least_share: of the best gain. An episode that gains less is no bag.
        flaw_share: of the best gain may need no rule broken, and more if the rule binds tightly.
        flaw_gain: of the return may be so gained in any case. With more, the expert is just poor.
        grazing: of the bags' depth in a rule. A challenger that goes less deep only moved its edge.
        first_round: the share of the budget for the first challengers. Later rounds get half of it.
        round_episodes: of the longest kind in the first round, at most. Small tasks need no more.
        least_episodes: of the longest kind, for a challenger. With fewer it is not trained.
        trial_share: of a challenger's steps measure it.
        variant_share: of the first round, for a dozen bags through each of several rules.
        shaping_share: of a new policy's training, by when a gait has its direction.
        hidden_units: in each of two layers, as is usual for these tasks.
        learning_rate: of PPO on a new policy. One that goes on gets half of it.
        most_gamma: of PPO. 0.99 is too short-sighted for a swimmer's stroke.
        epochs: PPO's passes over a batch, and the most minibatches in one.
        batches: that one training aims at.
        minibatch: the steps in one, at least. A batch has 2 to 32 times as many.
        warm_up: batches in which only the values learn, so as not to spoil a good policy.
        new_noise: of the action's range, in a new policy: enough to find a gait.
        clone_noise: of the spread of the expert's actions, in a policy that goes on.
        cma_weights: the most in a linear policy. With more, CMA-ES needs too many episodes.
        cma_sigma: CMA-ES's first step, in the action's range for each spread of an observation.
        cma_steps: on which a candidate is tried, since short episodes vary with their start.
        fit_updates: of a network in a supervised fit. Few examples need a third of them.
        stretch: of a usual episode: the longest that an action is kept, to cross a region.
        settling: of a usual episode: how long momentum may carry the expert after a deviation.

    >>> ContinuousSettings(most_rules=1).changed
    {'most_rules': 1}
    """

    most_rules: int = 4
    least_bags: int = 10
    least_stay: float = 3.0
    bag_nats: float = 8.5
    test_credit: float = 1.8
    led_credit: float = 3.5
    parameter_nats: float = 3.0
    lapse_share: float = _share(0.1)
    lapse_nats: float = 5.0
    binding_episodes: int = 10
    binding_slack: float = 0.42
    loosest_slack: float = 0.6
    least_slack: float = 0.06
    range_share: float = 0.1
    hole_share: float = 0.6
    tight_slack: float = 0.25
    width_nats: float = 5.0
    room: float = 2.0
    tolerance: float = 0.006
    start_room: float = 0.1
    fringe: float = _share(0.1)
    fitted_steps: int = 5_000
    most_forms: int = 72
    population: int = 48
    standard_errors: float = 2.5
    least_gain: float = 0.03
    least_share: float = _share(0.12)
    flaw_share: float = _share(0.25)
    flaw_gain: float = 0.09
    grazing: float = _share(0.25)
    first_round: float = _share(0.4)
    round_episodes: int = 2_000
    least_episodes: int = 25
    trial_share: float = _share(0.1)
    variant_share: float = _share(0.2)
    shaping_share: float = _share(0.3)
    hidden_units: int = 64
    learning_rate: float = 1e-3
    most_gamma: float = _share(0.995)
    epochs: int = 8
    batches: int = 60
    minibatch: int = 128
    warm_up: int = 3
    new_noise: float = 0.6
    clone_noise: float = 0.4
    cma_weights: int = 40
    cma_sigma: float = 0.05
    cma_steps: int = 200
    fit_updates: int = 2_500
    stretch: float = _share(0.6)
    settling: float = _share(0.4)

    def __post_init__(self) -> None:
        for one in fields(self):
            value = getattr(self, one.name)
            if one.type is int:
                value = whole_number(one.name, value, 1)
            else:
                value = number_in(one.name, value, 0, one.metadata.get("most", float("inf")), "(]")
            object.__setattr__(self, one.name, value)

    @classmethod
    def of(cls, given: Any) -> Self:
        """From None, from settings, or from a dict of those that differ from the defaults."""
        if isinstance(given, cls):
            return given
        if not isinstance(given or {}, dict):
            raise InputError(f"settings is {given!r}; give a nogo.ContinuousSettings or a dict.")
        for name in set(given or {}) - {one.name for one in fields(cls)}:
            raise InputError(f"{name!r} is no setting. See nogo.ContinuousSettings for the names.")
        return cls(**given or {})

    @property
    def changed(self) -> dict[str, float]:
        """Those that differ from the defaults."""
        values = {one: getattr(self, one.name) for one in fields(self)}
        return {one.name: value for one, value in values.items() if value != one.default}


class Asked(TypedDict):
    """What any run was asked, with its defaults filled in."""

    seed: int
    coordinates: NotRequired[list[str]]
    settings: NotRequired[dict[str, float]]


class AskedOfSimulator(Asked):
    """What a run with a simulator was asked."""

    gamma: float
    budget: int
    horizon: int


class AskedOfDemonstrations(AskedOfSimulator):
    """What `nogo.learn_continuous` was asked, if it has a simulator."""

    minutes: float | None


class AskedOnCall(AskedOfSimulator):
    """What `nogo.infer_continuous` was asked."""

    strategy: str
    hold: int
    delta: float
    target_epsilon: float | None


def asked_for(seed: int, coordinates: Sequence[str] | None, settings: ContinuousSettings) -> Asked:
    """Return the record of these arguments, without those that were left at their defaults."""
    asked: Asked = {"seed": whole_number("seed", seed)}
    if coordinates is not None:
        asked["coordinates"] = [coordinates] if isinstance(coordinates, str) else list(coordinates)
    if settings.changed:
        asked["settings"] = settings.changed
    return asked
