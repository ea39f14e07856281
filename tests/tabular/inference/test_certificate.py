import itertools
from dataclasses import replace

import numpy as np
import pytest
from guarantee import validity_run
from hard_instances import DELTA, GAMMA, INSTANCES, hard_run, table_of
from random_mdps import TableEnv, random_problem, toy_problem, wrong_verdicts, wrong_when
from scipy import optimize, special

import nogo
from nogo.mdp.chain import Chain
from nogo.tabular.inference import budgets, certificate, kl, routes
from nogo.tabular.inference.expansion import expand
from nogo.tabular.inference.support import Support


@pytest.mark.parametrize(("share", "beta"), [(0.5, 0.01), (0.05, 0.3), (0.9, 1e-5)])
def test_the_bound_on_two_outcomes_is_the_bernoulli_one(share, beta):
    def excess(mean):
        return share * np.log(share / mean) + (1 - share) * np.log((1 - share) / (1 - mean)) - beta

    exact = optimize.brentq(excess, share, 1 - 1e-12)
    bound, _ = kl.upper_mean(np.array([0.0, 1.0]), np.array([1 - share, share]), 1.0, beta)
    assert exact - 1e-9 <= bound <= exact + 1e-3 * (exact - share)


def test_an_unseen_outcome_is_allowed_for():
    assert kl.upper_mean(np.array([0.2]), np.array([1.0]), 1.0, 0.1)[0] == pytest.approx(
        1 - 0.8 * np.exp(-0.1)
    )


@pytest.mark.parametrize("seed", range(20))
def test_the_error_bound_covers_every_value_in_the_box(seed):
    rng = np.random.default_rng(seed)
    share, beta = rng.dirichlet(np.ones(3) / 2), 10 ** rng.uniform(-4, -0.5)
    lower = rng.uniform(0, 0.7, 3)
    upper = lower + rng.uniform(0, 0.3, 3) * 10 ** rng.uniform(-2, 0)
    rows = np.array([0, 3]), np.arange(3, dtype=np.int32)
    own = np.array([[1.0], [beta], [0.0]])  # the samples, the budget and the regret
    data = kl.MoveSamples(*rows, np.zeros(3), np.full(3, 0.9), share, *own, 0.9, 0.0, 1.0)
    anything = Support.from_function(lambda *_: [(0, 0, 1, True)], 1, 1)
    _, bound, bets = kl.move_bounds(
        data, anything, np.array([True]), own[1], upper, lower, 1.0, np.empty(3)
    )
    # The error's bound is convex in V, so its largest value is at a corner.
    for corner in itertools.product(*zip(lower, upper, strict=True)):
        y = 0.9 * np.array(corner)
        assert kl.upper_mean(y, share, 1.0, beta)[0] - share @ y <= bound[0] * 1.001
        line = bets[0, 0] + bets[0, 2] * beta
        assert kl.upper_mean(y, share, 1.0, beta)[0] - share @ y <= line * 1.001


@pytest.mark.parametrize("seed", range(10))
def test_the_expansion_is_an_identity(seed):
    problem = random_problem(seed)
    mdp = problem.truth.mdp
    values, moves = nogo.evaluate_policy(mdp, problem.expert), np.arange(mdp.viable.size)
    known = np.arange(mdp.n_states) != 1
    row, state, weight, rest = expand(
        mdp.rows, Chain(mdp.rows, values.policy, mdp.gamma).rows, known, mdp.gamma, moves
    )
    paid = (values.policy * mdp.rewards).sum(1)
    total = mdp.rewards.ravel() + np.bincount(
        row, weight * paid[state] + rest * values.value[state]
    )
    assert total == pytest.approx(values.advantage.ravel(), abs=1e-12)
    assert weight.any() and not weight[state == 1].any()


@pytest.mark.slow
def test_settled_verdicts_are_rarely_wrong():
    runs = [validity_run(seed) for seed in range(20)]
    assert sum(run["settled"] for run in runs) > 60
    assert np.mean([run["verdict"] or run["interval"] for run in runs]) <= 0.1


def shrink_budgets(monkeypatch):
    """As if each move had been sampled 300 times as often."""
    samples = certificate._samples
    monkeypatch.setattr(
        certificate, "_samples", lambda *a: (own := samples(*a))._replace(tries=own.tries * 300)
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["one toss, with the support", "a route of three tosses, with kinds"]
)
def test_on_gains_at_the_thresholds_halved_intervals_fail_and_whole_ones_do_not(name):
    runs = [hard_run(seed, **INSTANCES[name], budget=6_000) for seed in range(6)]
    whole, half, _ = np.mean(runs, axis=0)
    assert whole < min(DELTA, half)


def test_that_check_fails_when_the_intervals_are_shrunk(monkeypatch):
    shrink_budgets(monkeypatch)
    assert np.mean([validity_run(seed)["verdict"] for seed in range(20)]) > 0.1


def divergence(p, q):
    return special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)


@pytest.mark.parametrize("seed", range(3))
def test_a_runs_intervals_are_as_wide_as_the_proof_demands(seed, monkeypatch):
    """In a bandit each interval has a closed form, so one that is 1% too narrow shows."""
    arms = [[(p, 0, 1.0, True), (1 - p, 0, 0.0, True)] for p in (0.5, 0.55)]
    exact = []

    def closed_form(known):
        ends = []
        for n, mean, share in zip(known.tries[0], known.model.rewards[0], (0.19, 0.2), strict=True):
            beta = (np.log(1 / (share * 0.1)) + np.log(n + 1) / 2 + np.log(2)) / max(n, 1)
            inside = np.flatnonzero(divergence(mean, grid) <= beta)
            ends.append(grid[inside[[0, -1]]] if n else (0, 1))
        exact.append(ends)

    grid, options = np.linspace(0, 1, 20_001), {"margin": 0, "budget": 3_000, "seed": seed}
    options["support"] = lambda *_: [(0, 0, 1, True)]
    monkeypatch.setattr(routes, "savings", lambda *_: (0, 0))
    result = nogo.infer(
        TableEnv([arms]), [0], gamma=0.5, return_range=(0, 1), callback=closed_form, **options
    )
    # Bounds hold at all times, so the narrowest of all that were valid at some time is valid too.
    lows, highs = np.array(exact)[..., 0].max(0), np.array(exact)[..., 1].min(0)
    width, least = np.ptp(result.intervals[0, 1]), (highs - lows).sum()
    assert 0.99 * least <= width <= 1.25 * least


def log_mixture(hits, n, mean, has_ladder=True):
    """ln M⁺ of the proof for tosses of 0 and 1 in the range (0, 1), with U by quadrature."""
    angles = (np.arange(2_000) + 0.5) / 2_000 * np.pi / 2
    chance = np.sin(angles) ** 2
    terms = [hits * np.log(chance / mean) + (n - hits) * np.log((1 - chance) / (1 - mean))]
    masses = [np.full(2_000, (0.07 if has_ladder else 1) / 2_000)]
    if has_ladder:
        nu = np.append(1, 1 + 2.5 ** np.arange(-4.0, 5))
        terms.append(special.xlogy(hits, nu - 1) + (n - hits) * np.log(nu) - n * np.log(nu - mean))
        masses.append(np.append(0.6, np.full(9, 0.33 / 9)))
    return special.logsumexp(np.concatenate(terms), b=np.concatenate(masses))


@pytest.mark.parametrize(("hits", "n"), [(0, 300), (3, 100), (400, 1_000), (9_000, 100_000)])
def test_at_a_bound_the_proofs_mixture_has_just_passed_its_budget(hits, n):
    share = np.array([1 - hits / n, hits / n])[: 1 + bool(hits)]
    rows = np.array([0, share.size]), np.zeros(share.size, np.int32), np.arange(share.size) * 1.0
    own = np.array([[n], [8.0], [kl.portfolio_regret(n)]])
    data, value = kl.MoveSamples(*rows, 0 * share, share, *own, 0.9, 0.0, 1.0), np.zeros(1)
    (bound,), *_ = kl.move_bounds(
        data, Support.empty(1), np.array([True]), np.zeros(0), value, value, 1.0, np.empty(2)
    )
    assert 8 - 1e-9 <= log_mixture(hits, n, bound) - np.log(2) < 9.5


def test_the_shares_of_delta_add_up_to_no_more_than_it(wall):
    known = wall.infer(budget=2_000).run.known
    counts, settings = known.counts, known.settings
    moves = np.exp(-budgets.move_budgets(counts, settings))[counts.viable].sum()
    joint = np.exp(-budgets.route_budgets(counts, settings)) @ counts.viable.sum(1)
    assert (
        0.95 * settings.delta < moves + joint + budgets.MAJORITY * settings.delta <= settings.delta
    )


@pytest.mark.parametrize(("chance", "spare"), [(0.02, 2), (0.5, 15)])
def test_no_model_within_a_routes_budget_gains_more_than_the_joint_bound(
    chance, spare, monkeypatch
):
    """A corridor of four tosses against a sure prize. The proof's product is written out here.

    It has U left out. With large tosses the bound has more nats to ``spare``, as V is not known.
    """
    table, seen = table_of(4, chance, [0.0]), []
    savings = routes.savings

    def noted(*given):
        seen.append((given[2], saved := savings(*given), given[5]))
        return saved

    options = {"gamma": GAMMA, "return_range": (-1, 4), "margin": 0, "budget": 12_000}
    sure = {(1, 0): [(0, (prize := table[1][0][0][2]), prize, True)]}
    known = nogo.infer(TableEnv(table), [0] * 5, support=sure, **options).run.known
    monkeypatch.setattr(routes, "savings", noted)
    widest = replace(
        known.bounds, lower=known.bounds.lower * 0 - 9, upper=known.bounds.upper * 0 + 9
    )
    certificate.tighten(
        widest,
        known.counts,
        known.settings,
        Support.from_function(lambda *move: sure.get(move), 5, 2),
    )
    (moves, (saved, _), errors), tosses = seen[0], [3, 4, 6, 8]
    weights, saved = GAMMA ** np.arange(4), saved[moves == 3].item()
    joint, outcomes = weights @ errors[0, tosses] - saved, known.counts.outcomes
    assert saved > 0.15 * joint

    def log_bets(move, error):
        own = slice(*outcomes.indptr[move : move + 2])
        onward = GAMMA * ~outcomes.terminated[own] * known.plug_in.value[outcomes.successor[own]]
        y, hits = outcomes.reward[own] + onward, outcomes.hits[own]
        nu = np.append(4, 4 + 5 * 2.5 ** np.arange(-4.0, 5))[:, None]
        logs = np.log((nu - y) / (nu - hits @ y / hits.sum() - error)) @ hits
        return special.logsumexp(logs, b=np.append(0.6, np.full(9, 0.33 / 9)))

    def log_product(shares):
        idle = np.log([0.05, 0.4, 0.4, 0.4])
        own = [log_bets(*pair) for pair in zip(tosses, joint * shares / weights, strict=True)]
        products = np.cumsum(np.logaddexp(idle, np.log1p(-np.exp(idle)) + own))
        prior = np.array([3 / ((k + 3) * (k + 4)) for k in range(4)])
        return special.logsumexp(products, b=prior * prior[:2].sum())  # the sure prize has N = 1

    least = optimize.minimize(lambda x: log_product(special.softmax(x)), np.zeros(4)).fun
    budget = np.log(5 * 2 / (0.6 * 0.1 * 0.75))
    assert budget <= least < budget + spare


@pytest.mark.slow
@pytest.mark.parametrize("name", ["CliffWalking-v1", "Taxi-v4"])
def test_deterministic_toy_text_ends_certified_and_right(name):
    problem = toy_problem(name)
    result = problem.infer(budget=10_000)
    scores = nogo.score(result, problem)
    assert result.certified and result.gains.any()
    assert scores["precision"] == scores["identifiable_recall"] == 1
    assert scores["return"] == pytest.approx(scores["expert_return"])
    assert result.viable.any(1).sum() == {"CliffWalking-v1": 37, "Taxi-v4": 400}[name]


@pytest.mark.long
def test_slippery_frozen_lake_ends_certified_and_right():
    outcome = wrong_verdicts(toy_problem("FrozenLake-v1"), 10_000_000, margin=0.02)
    assert outcome["certified"] and not outcome["verdict"] and outcome["settled"] == 33


def test_an_expert_with_nothing_to_hide(tmp_path):
    (tmp_path / "open.txt").write_text("...G\n....\nS...")
    result = nogo.problem(tmp_path / "open.txt").infer()
    assert result.certified and not result.gains.any() and result.settled[result.viable].all()


def test_a_run_that_ends_on_its_budget_says_what_it_has(wall):
    result = wall.infer(budget=30_000)
    truth = nogo.evaluate_policy(wall.truth.mdp, wall.expert).advantage
    lower, upper = result.intervals[result.viable].T
    assert (result.stopped, result.certified) == ("budget", False)
    assert (lower <= truth[result.viable] + 1e-12).all() and (
        truth[result.viable] <= upper + 1e-12
    ).all()
    assert result.certified_margin == result.intervals[result.viable & ~result.settled, 1].max()
    assert 0.3 < (result.steps + result.steps_needed) / wall.infer().steps < 3
    assert wall.infer().epsilon < result.epsilon


def test_nothing_is_certified_without_a_range(wall):
    result = wall.infer(return_range=None, budget=3000)
    assert not result.settled.any() and not result.certified and result.epsilon is None
    assert len(result.forbidden_cells) == 5


COIN = [[[(1, 0, 0.2, True)], [(0.5, 0, 1.0, True), (0.5, 0, 0.0, True)]]]


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"deterministic": True}, "declared deterministic"),
        ({"return_range": (0, 0.5)}, "outside return_range"),
        ({"support": {(0, 1): [(0, 0, 0.5, True)]}}, "outside its declared support"),
        ({"support": lambda s, a: [(0, 0, 1, False)]}, "outside its declared support"),
    ],
)
def test_a_contradiction_is_an_error_that_keeps_the_samples(declared, message, tmp_path):
    options = {"gamma": 0.9, "return_range": (0, 1), "out": tmp_path, "strategy": "random"}
    with pytest.raises(nogo.ContradictionError, match=f"State 0, action .*{message}") as caught:
        nogo.infer(TableEnv(COIN), [0], seed=3, **options | declared)
    kept = caught.value.result
    assert (
        kept.counts.sum() == kept.steps == nogo.load(tmp_path).steps > 0 and not kept.settled.any()
    )
    resumed = nogo.infer(TableEnv(COIN), [0], seed=3, resume=True, **options)
    assert resumed.certified and resumed.gains.tolist() == [[False, True]]


def test_a_false_declaration_of_determinism_is_caught_on_a_gridworld(wall):
    for seed in range(5):
        with pytest.raises(nogo.ContradictionError):
            wall.infer(deterministic=True, seed=seed)


def test_a_range_that_only_the_sum_of_rewards_exceeds():
    with pytest.raises(nogo.ContradictionError, match="return_range"):
        nogo.infer(
            TableEnv([[[(1, 0, 1.0, False)], [(1, 0, 1.0, False)]]]),
            [0],
            gamma=0.9,
            return_range=(0, 5),
        )


def test_resuming_after_a_contradiction_replays_no_draw(wall, tmp_path):
    with pytest.raises(nogo.ContradictionError):
        wall.infer(deterministic=True, out=tmp_path)
    kept, fresh = nogo.load(tmp_path), np.random.default_rng(0)
    fresh.random(kept.steps)
    assert kept.run.stream == fresh.bit_generator.state


def test_a_margin_of_zero_does_not_break_the_projection():
    result = nogo.infer(
        toy_problem("FrozenLake-v1").make_env(),
        [1] * 16,
        gamma=0.9,
        return_range=(0, 1),
        budget=500,
        strategy="random",
    )
    assert result.steps_needed > 0


def test_successors_alone_are_no_support():
    with pytest.raises(nogo.InputError, match="Successors alone"):
        nogo.infer(TableEnv(COIN), [0], gamma=0.9, support=lambda s, a: [0])


def test_a_state_with_no_legal_move_takes_the_lowest_value():
    table = [[[(1, 0, 0.0, True)], [(1, 1, 0.5, False)]], [[(1, 0, 1.0, True)]] * 2]
    result = nogo.infer(
        TableEnv(table), [0, None].__getitem__, gamma=0.9, return_range=(-1, 2), deterministic=True
    )
    assert result.certified and result.value[1] == -1
    assert result.advantage[0, 1] == pytest.approx(0.5 - 0.9)


@pytest.mark.slow
@pytest.mark.parametrize(("timed", "growing"), [(True, False), (False, True), (True, True)])
def test_timed_and_growing_runs_are_right_unless_their_intervals_are_shrunk(
    timed, growing, monkeypatch
):
    def wrong():
        runs = [wrong_when(seed, 2_000, timed=timed, growing=growing) for seed in range(8)]
        return sum(run["verdict"] or run["interval"] for run in runs)

    assert not wrong()
    shrink_budgets(monkeypatch)
    assert wrong() > 1
