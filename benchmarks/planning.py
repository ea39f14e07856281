"""Planning beside QuantEcon, mdpsolver and HiGHS, with agreement checked."""

import multiprocessing
import sys
import time
import warnings

import numpy as np
from common import MAPS, header, map_path, row, run_parts, timed
from programs import occupancy_program
from scipy import sparse

import nogo
from nogo.mdp.constrained import best_mixture
from nogo.tabular.strategies import pcse

TOLERANCE = 1e-6
PATIENCE = 45  # seconds after which a peer's method is dropped


def map_arrays(name):
    """The floor cells of a map as (S·A, S) transitions and (S, A) rewards; the goal absorbs."""
    mdp = nogo.problem(map_path(name), **MAPS[name] | {"forbid": []}, gamma=0.999).truth.mdp
    floor, goal = mdp.grid.free.ravel(), mdp.grid.state(mdp.grid.goal)
    floor = floor & (mdp.viable.any(1) | (np.arange(floor.size) == goal))
    indptr, column, weight = mdp.outcomes
    matrix = sparse.csr_array((weight, column, indptr), (mdp.viable.size, mdp.n_states))
    matrix += sparse.csr_array(([1.0], ([8 * goal], [goal])), matrix.shape)
    return matrix[np.repeat(floor, 8)][:, floor], mdp.rewards[floor], [floor[:goal].sum()]


def random_arrays(n=100_000, width=4, successors=5):
    rng = np.random.default_rng(0)
    weight = rng.dirichlet(np.ones(successors), n * width).ravel()
    entries = np.arange(n * width).repeat(successors), rng.integers(n, size=weight.size)
    return sparse.csr_array((weight, entries), (n * width, n)), rng.random((n, width)), None


def quantecon(matrix, rewards, gamma, method):
    from quantecon.markov import DiscreteDP

    def solve(matrix, rewards):
        moves = np.flatnonzero(np.diff(matrix.indptr))
        pairs, paid = sparse.csr_matrix(matrix[moves]), rewards.ravel()[moves]
        states, actions = np.divmod(moves, rewards.shape[1])
        return lambda: (
            DiscreteDP(paid, pairs, gamma, states, actions)
            .solve(method, epsilon=TOLERANCE, max_iter=10**6)
            .v
        )

    solve(*random_arrays(20)[:2])()  # its compilation is not counted
    return solve(matrix, rewards)


def mdpsolver(matrix, rewards, gamma, method):
    import mdpsolver

    n, width = rewards.shape
    moves = [
        np.flatnonzero(sizes) + s * width
        for s, sizes in enumerate(np.diff(matrix.indptr).reshape(n, width))
    ]
    chances, columns = (
        [[array[matrix.indptr[m] : matrix.indptr[m + 1]].tolist() for m in own] for own in moves]
        for array in (matrix.data, matrix.indices)
    )
    paid = [rewards.ravel()[own].tolist() for own in moves]

    def solve():
        model = mdpsolver.model()
        model.mdp(discount=gamma, rewards=paid, tranMatProbs=chances, tranMatColumns=columns)
        algorithm, _, update = method.partition(" ")
        model.solve(algorithm=algorithm, tolerance=TOLERANCE, update=update or "standard")
        return np.array(model.getValueVector())

    return solve


def _child(pipe, peer, *arguments):
    warnings.simplefilter("ignore")
    solve = peer(*arguments)  # making its input format is not counted
    pipe.send(None)
    pipe.send(timed(solve))


def fastest_peer(matrix, rewards, gamma, reference):
    """The quickest method whose values agree. Each may take as long as the best so far."""
    methods = [(quantecon, "mpi"), (mdpsolver, "mpi"), (mdpsolver, "mpi gs"), (mdpsolver, "vi gs")]
    methods += [(quantecon, "pi"), (quantecon, "vi"), (mdpsolver, "vi"), (mdpsolver, "pi")]
    best, name, context = PATIENCE, f"none within {PATIENCE} s", multiprocessing.get_context("fork")
    for peer, method in methods:
        ours, theirs = context.Pipe()
        child = context.Process(target=_child, args=(theirs, peer, matrix, rewards, gamma, method))
        child.start()
        theirs.close()
        ours.recv()
        if ours.poll(best):
            seconds, value = ours.recv()
            if np.abs(value - reference).max() <= 10 * TOLERANCE and seconds < best:
                best, name = seconds, f"{peer.__name__} {method}"
        child.kill()
        child.join()
    return best, name


def unconstrained():
    header("planning to 1e-6, set-up included", "nogo", "fastest peer", "ratio", "nogo's error")
    for name in ("Berlin_1_256", "maze512-32-9", "random, 100,000 states"):
        matrix, rewards, terminal = map_arrays(name) if name in MAPS else random_arrays()

        def ours(tolerance=TOLERANCE, matrix=matrix, rewards=rewards, terminal=terminal):
            model = nogo.MDP(matrix, rewards, gamma=0.999, terminal=terminal)
            return nogo.plan(model, tolerance=tolerance).value

        exact = ours(0.0)
        seconds, value = timed(ours, 3)
        error = np.abs(value - exact).max()
        assert error <= TOLERANCE
        theirs, peer = fastest_peer(matrix, rewards, 0.999, exact)
        row(
            name,
            f"{seconds:.2f} s",
            f"{theirs:.2f} s, {peer}",
            f"{theirs / seconds:.1f}×",
            f"{error:.0e}",
        )


def _beside_highs(name, ours, program):
    seconds, value = timed(ours, 3)
    began = time.perf_counter()
    reference = occupancy_program(*program)
    theirs = time.perf_counter() - began
    gap = abs(value - reference) / abs(reference)
    assert gap < 1e-4, (value, reference)
    row(name, f"{seconds:.3f} s", f"{theirs:.1f} s", f"{theirs / seconds:.0f}×", f"{gap:.0e}")


def warehouse_tasks():
    """A CMDP whose budget binds, and PCSE's program after some exploration, with both binding."""
    name = "warehouse-10-20-10-2-1"
    problem = nogo.problem(map_path(name), **MAPS[name])
    mdp, cost = problem.truth.mdp, problem.truth.cost
    careless = nogo.evaluate_policy(mdp, nogo.plan(mdp).policy, reward=cost).start_value
    known = problem.infer(budget=10 * int(mdp.viable.sum()), return_range=None).run.known
    task = pcse.program(known)
    spent = (best_mixture(*task).visits * task.costs[0]).sum()
    return nogo.CMDP(mdp, cost, careless / 2), task._replace(limits=[spent / 2, task.limits[1]])


def constrained():
    header("on the warehouse map", "nogo", "HiGHS", "ratio", "relative difference")
    cmdp, task = warehouse_tasks()
    program = cmdp.mdp, cmdp.mdp.rewards, [cmdp.cost], [cmdp.cost_limit]
    _beside_highs("constrained planning", lambda: nogo.plan_constrained(cmdp).start_value, program)
    _beside_highs(
        "PCSE's program",
        lambda: (best_mixture(*task, tolerance=pcse.GAP).visits * task.objective).sum(),
        task[:4],
    )


if __name__ == "__main__":
    run_parts({"unconstrained": unconstrained, "constrained": constrained}, sys.argv[1:])
