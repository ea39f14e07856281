"""The search's geometry and statistics, against Shapely and closed forms."""

import numpy as np
import pytest
import shapely
from floor_plans import drawn
from scipy import stats

from nogo.readers.nav2 import read_nav2
from nogo.traffic import discs, paths, shapes
from nogo.traffic.berth import Berth
from nogo.traffic.floor import Floor, under
from nogo.traffic.scan import threshold_from
from nogo.traffic.settings import Settings
from nogo.traffic.survey import lapsed
from nogo.traffic.traffic import Traffic
from nogo.traffic.wander import Wander


def test_paths_are_within_two_percent_of_the_way_round_a_wall():
    free, rng = np.ones((100, 120), bool), np.random.default_rng(0)
    free[:70, 58:63] = False
    ends = np.stack(
        [rng.uniform([0, 0], [50, 40], (30, 2)), rng.uniform([0, 80], [50, 119], (30, 2))], 1
    )
    for (start, goal), path in zip(ends, paths.shortest_paths(free, ends), strict=True):
        exact = shapely.LineString([start, (69.5, 57.5), (69.5, 62.5), goal]).length
        assert paths.length(path) == pytest.approx(exact, rel=0.02)
    free[:, 60] = False
    assert paths.shortest_paths(free, ends[:1]) == [None]


def test_distances_from_a_shape_equal_shapelys_after_any_changes():
    rng = np.random.default_rng(1)
    shape, sides, kept = shapes.square(np.array([30.0, 30.0]), 8, 0.3), np.empty((4, 3)), 0
    for draw in rng.random((300, shapes.DRAWS)):
        shapes.measure(shape, sides)
        shapes.change(shape, sides, draw, 0.0, new := shape.copy())
        if shapes.measure(new, sides):
            shape, points, kept = new, rng.uniform(-20, 80, (50, 2)), kept + 1
            exact = shapely.distance(shapely.Polygon(shape[:4]), shapely.points(points))
            found = np.maximum(shapes.gaps(shape, points) + shape[4, 0], 0)
            assert found == pytest.approx(exact, abs=1e-9)
    assert kept > 100


def test_the_sums_in_a_disc_are_the_likelihood_ratio_and_can_be_taken_back():
    settings, sums = Settings(doubt=1e-12), discs.discs_on((60, 60), 6.0)

    def line(row):
        return np.column_stack([np.full(61, float(row)), np.arange(61.0)])

    routes, surprise = np.array([line(30)] * 16 + [line(5)] * 15), np.zeros(discs.LOGS)
    surprise[0], terms = 2.0, discs.terms_of(settings)
    for real in (line(50), line(50), line(31)):
        discs.add_leg(sums, real, routes, surprise, terms, 1, True)
    at, beta = np.hypot(*(sums.centres() - 30).T).argmin(), settings.breaking
    stayed_out = np.log((1 - beta / 2) / (1 - 1 / 2)) + 2.0 / 2
    assert (sums.seen[at], sums.expected[at]) == (1, pytest.approx(3 * 16 / 31))
    assert sums.evidence[at] == pytest.approx(2 * stayed_out + np.log(beta))
    assert sums.by_log[at, :2] == pytest.approx([sums.evidence[at], 3 * np.log(beta)], rel=1e-5)
    assert sums.runs[at, 1, 0] == pytest.approx(2 * stayed_out)
    discs.add_leg(sums, line(31), routes, surprise, terms, -1, False)
    assert (sums.seen[at], sums.evidence[at]) == (0, pytest.approx(2 * stayed_out))


def test_the_threshold_from_31_logs_is_passed_by_under_one_log_in_twenty():
    law = stats.gumbel_r(20, 1.5)
    found = [threshold_from(law.rvs(31, random_state=seed), Settings()) for seed in range(300)]
    assert 0.01 < law.sf(found).mean() < 0.05


def test_simulated_routes_wander_but_never_pass_through_a_wall(tmp_path):
    walls = [shapely.box(2, 4.9, 10, 5), shapely.box(5, 2, 5.3, 2.3)]
    floor = Floor(read_nav2(drawn(tmp_path / "m.yaml", (12, 9), 0.05, walls)[0]), 0.25)
    x, rng = np.linspace(1, 11, 50), np.random.default_rng(2)
    bows = [np.column_stack([x, 4 - size * np.sin((x - 1) / 10 * np.pi)]) for size in (0.8, 1.4)]
    traffic = Traffic(floor, list(map(floor.line, bows)), Berth(2.5, 3, 4, "given"))
    wander = Wander(traffic.lines, traffic.direct, traffic.berth, Settings())
    routes = wander.routes(traffic.open, traffic.direct[0], 200, rng)
    lines = [floor.cells.metres(route) for route in routes]
    assert not shapely.intersects(shapely.linestrings(lines), shapely.union_all(walls)).any()
    middles = [line[len(line) // 2, 1] for line in lines]
    assert min(middles) < 2.5 and max(middles) > 4.4
    assert under(floor.clearance, routes.reshape(-1, 2)).min() > 1.5


@pytest.mark.parametrize(
    ("crossing", "period"),
    [([27, 28, 29], range(27)), ([0, 1, 29], range(2, 29)), ([3, 28, 29], None), ([28, 29], None)],
)
def test_a_rule_lapsed_only_if_enough_crossings_keep_clear_of_its_detours(crossing, period):
    found = lapsed(np.arange(30.0), np.arange(30), np.array(crossing), Settings())
    assert found is None if period is None else found.tolist() == list(period)
