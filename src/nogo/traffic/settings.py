"""All the numbers that decide what is a zone, each with its reason."""

from dataclasses import dataclass, fields

from nogo.errors import InputError, number_in

_SHARES = (
    "berth_quantile wander_quantile obedience breaking core max_blocked among_ends "
    "near_miss lapse overlap high_quantile slower mixing rectangular"
)


@dataclass(frozen=True)
class ZoneSettings:
    """The settings of `nogo.zones`. One set serves every floor: lengths scale with the vehicle.

    Attributes:
        cells: the size of the planning grid. A cell is never wider than the vehicle.
        max_routes: the routes that are planned, evenly spread. More add time and little evidence.
            All routes bound the zones and count in their figures.
        min_sample: the routes, or the passes of a wall, below which their spread is not known.
        same_route: the metres, or the radius if that is less, within which a leg repeats another.
            Localisation and path following vary by about so much.
        overlap: the share of its length for which it must do so.
        errand: a leg is cut if it is this many times as long as a way over swept floor. People's
            curves stay below it, and a call at a right angle costs 1.41.
        docking: the radii from its end within which a route goes where it must. A shorter leg is
            no evidence, and a wall that is passed so near an end says nothing of the berth.
        berth_quantile: of the distances at which walls are passed, the one taken as the berth.
            Lower ones are localisation error, and higher ones have other reasons.
        wall_berths: the berths from a wall within which empty floor is only a wider berth.
        wander_quantile: of the routes' distances from their shortest ways, the one taken as the
            wander. It is above the median, since some routes stray far more than others.
        max_wander: routes that stray further than this are all going round something.
        obedience: the highest chance that the model gives any route of entering a disc. It
            bounds what one route can prove.
        excess: a route's usual excess over its shortest way, in units of wander² × length. A
            smooth bow has about 1, and real routes also weave.
        max_surprise: the most that one route's detour adds to the evidence, so that no errand
            outweighs the other routes.
        threshold: the evidence that a zone needs. It was chosen so that at most 1 in 60 simulated
            logs with nothing to avoid gets a zone.
        min_detours: the routes that must lose a radius each by going round, for floor to be closed.
        rounds: of closing floor and planning again. It bounds the time of a search.
        breaking: the largest share of the expected routes that may cross a zone all the same.
        edge_routes: an edge moves in by the mean gap between so many nearest routes.
            That is about where the next route would come.
        min_turn: the radians that routes must turn in all at a corner, for the outline to reach it.
            One route that swerves turns by less.
        core: the share of the strongest disc's radius that every outline keeps, so that two
            opposite corners do not make a sliver.
        folds: of the cross-validation.
        held_out: the routes after which it stops. The share is then known to a few percent.
        max_blocked: a zone that covers an end of this share of them is only a candidate.
        among_ends: the share of a zone that must lie among the ends of routes, for that to count.
        near_miss: the share of the threshold that makes a candidate.
        lapse: a zone is temporary if chance would so rarely put all its crossings at other times.
        high_quantile: of speeds, the one that is taken as the top speed, or as a limit. Higher ones
            are noise, or those of rule breakers.
        slower: a limit is at most this share of the free speed. Drivers vary by less.
        mixing: the chance on a whole floor that two directions which mix make a lane by luck.
        rectangular: the share of a slow zone that a rectangle must fit, to be its outline.
        listed: the most near misses, temporary zones and suggested trips that are reported.

    >>> ZoneSettings(threshold=20).threshold
    20
    """

    cells: int = 60_000
    max_routes: int = 2_000
    min_sample: int = 20
    same_route: float = 0.3
    overlap: float = 0.9
    errand: float = 1.35
    docking: float = 4.0
    berth_quantile: float = 0.15
    wall_berths: float = 1.3
    wander_quantile: float = 0.6
    max_wander: float = 0.3
    obedience: float = 0.9
    excess: float = 3.0
    max_surprise: float = 3.0
    threshold: float = 15.5
    min_detours: float = 2.0
    rounds: int = 16
    breaking: float = 0.2
    edge_routes: int = 3
    min_turn: float = 0.4
    core: float = 0.65
    folds: int = 5
    held_out: int = 150
    max_blocked: float = 0.02
    among_ends: float = 0.25
    near_miss: float = 0.55
    lapse: float = 0.01
    listed: int = 5
    high_quantile: float = 0.8
    slower: float = 0.7
    mixing: float = 0.01
    rectangular: float = 0.7

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            least = int(field.name in ("errand", "edge_routes", "folds"))
            most = 1 if field.name in _SHARES.split() else float("inf")
            number_in(f"The setting {field.name}", value, least, most, "()")
            if field.type is int and not isinstance(value, int):
                raise InputError(f"The setting {field.name} is {value!r}. Give a whole number.")
