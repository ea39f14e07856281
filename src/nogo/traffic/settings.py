"""The numbers that decide what is a zone, each with its reason. One set serves every floor."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """The method's settings. Evidence and prices are log-likelihoods, in nats."""

    # Legs

    errand: float = 0.25
    """A leg is cut if it is longer, by this share, than a way that others drove. People's curves
    stay below it, and a call at a right angle costs 0.41."""

    most_legs: int = 4_000
    """The search reads this many legs, spread over the log. Each holds its simulated routes
    in memory, and an outline uses few of them. The evidence counts all legs."""

    fewest_legs: int = 20
    """With fewer legs the wander is barely known, so an empty result is put down to the log."""

    # The berth

    tight_berth: float = 0.15
    """The quantile of the passing distances at walls that is taken as the berth. Lower ones are
    localisation error."""

    usual_berth: float = 0.5
    """The quantile that planned ways keep where there is room."""

    wide_berth: float = 0.75
    """The widest quantile that simulated routes keep. Beyond it, routes had other reasons."""

    assumed_spread: float = 3.0
    """Where no wall is passed, the wide berth in radii: people pass at up to 0.75 m."""

    # Expected traffic

    donors: int = 60
    """A way borrows wander from at least this many legs, the nearest to it in length."""

    widest_wander: float = 0.15
    """Of a leg's length. A leg that strays further is going round something, and lends only this
    much, or a detour that all legs make would pass for their habit."""

    # Evidence

    breaking: float = 0.05
    """The share of the expected legs that cross a zone all the same."""

    most_seen: float = 0.15
    """Floor that has more than this share of its expected traffic is in use, however sure the
    shortfall is: drivers have preferences that are not rules."""

    doubt: float = 0.3
    """A chance of crossing below this counts for less than it is. It comes from the tails of the
    wander, which are the least true part of the model."""

    usual_surprise: float = 2.0
    """A leg's length adds to the evidence only if fewer than e^-2 of all legs lose as much."""

    smallest_disc: float = 1.5
    """In berths: the empty disc round a pillar that is one berth thick."""

    size_credit: float = 1.0
    """For each e-fold of a disc's radius. There are fewer large discs, so fewer chances of luck."""

    beyond_walls: float = 2.5
    """In wide berths: a disc must reach this far from walls and zones. Nearer, empty floor is only
    a wider berth."""

    crossing_price: float = 8.0
    """For each leg that a disc calls a rule breaker, in the order in which discs are tried. Clean
    floor goes first, or an aisle between two zones would be swallowed with them."""

    # Thresholds

    false_alarms: float = 0.02
    """The share of simulated logs with nothing to avoid that pass the threshold. It leaves room,
    under the promised 1 in 20, for drivers whom the model does not fit."""

    least_evidence: float = 9.0
    """The threshold is never lower. In dense traffic the simulated logs have no empty floor at
    all, and the errors of the model are what is left to guard against."""

    least_explained: float = 3.0
    """Going round a zone must account for this many times a leg's usual excess of length, over all
    legs. Empty floor that costs nothing to go round is a habit of the drivers. Evidence of k times
    the threshold needs a k-th of this."""

    most_explained: float = 3.0
    """By one leg, so that no single errand outweighs the rest."""

    wall_allowance: float = 0.3
    """Taken off each leg's part beside a wall, where a wider berth would explain as much."""

    candidate_share: float = 0.7
    """Of the threshold: about the most that a log with nothing to avoid usually shows."""

    most_candidates: int = 5
    """The strongest are shown. More would be chance, and would not be looked at."""

    passes: int = 3
    """Searches of the floor, each with the wander that is left once the zones so far are closed.
    Each takes as long as the first."""

    calming: float = 0.15
    """A further search is made only if the wander has shrunk by this share."""

    # Temporary zones

    fewest_crossings: int = 3
    """Before or after all of a zone's detours, to show that the rule had lapsed."""

    lapse_by_chance: float = 0.01
    """And the most chance that rule breakers would fall so in time."""

    lapse_margin: float = 1.5
    """On the threshold for floor that is empty only for a while. Legs that are close in time are
    not independent: people walk in groups, and give way to a crowd."""

    most_periods: int = 8
    """Discs that were empty only for a while, each of which may cost a search of its own."""

    # Outlines

    outline_legs: int = 120
    """The legs that shape one outline. More only take time."""

    detour_power: float = 1.5
    """A way that saves k times the usual excess of length weighs (1 + k) to this power. A power
    grows slowly enough that one errand cannot dictate an outline."""

    squareness: float = 12.0
    """The price of corners that are not square, times log(1 + the sum of their cosines). Routes
    that fan out from corners leave an empty shadow on each side, which a rectangle leaves out."""

    roundness: float = 1.0
    """The price of an outline that is all curve, for the same reason."""

    alignment: float = 4.0
    """The price of sides that do not run along the building's walls."""

    smallness: float = 0.5
    """For each e-fold of area: of outlines that explain the same, a smaller one is preferred."""

    compactness: float = 1.0
    """The price of a square, growing with perimeter² / area: a lawn is likelier than a fence."""

    corner_price: float = 1.5
    """What a further corner must gain. The tip of a shadow gains about 1."""

    rival_margin: float = 3.0
    """Outlines this near to the best explain the routes equally well: odds under 20 to 1."""

    breaker_price: float = 6.0
    """What an outline must gain for each leg that it calls a rule breaker."""

    breaker_price_per_leg: float = 0.05
    """The least such price for each leg that passes, or busy edges would be nibbled away."""

    most_breakers: float = 0.03
    """Of the legs that pass an outline, the share that one step may call rule breakers."""

    agreement: float = 0.6
    """Where outlines explain the routes equally well, floor is masked if this share cover it."""

    shrunk: float = 0.6
    """Legs are also planned round an outline at this scale. Without such ways, a shape that has
    grown too large has none that would show a smaller one to do as well."""

    seed: int = 0
    """Of the simulated routes. It is fixed, so that the same routes give the same mask."""
