"""An MDP as a graph: where its moves lead."""

import numpy as np
from scipy.sparse import csgraph, csr_array

from nogo.mdp.arrays import Bools, Floats, Ints, pick, row_argmax
from nogo.mdp.model import MDP


def likeliest_successors(mdp: MDP) -> tuple[Ints, Floats]:
    """(S, A): each move's likeliest successor, -1 where it has none, and its probability."""
    (indptr, column, weight), shape = mdp.outcomes, mdp.viable.shape
    top = row_argmax(indptr, weight)
    return pick(column, top, -1).reshape(shape), pick(weight, top, 0).reshape(shape) * mdp.viable


def net_outflow(mdp: MDP, moves: Ints, discount: float) -> csr_array:
    """Sparse (moves, S): 1 at each move's own state, less ``discount`` times where it leads."""
    indptr, column, weight = mdp.rows
    onward = csr_array((weight, column, indptr), (mdp.viable.size, mdp.n_states))[moves]
    leaving = np.ones(moves.size), (np.arange(moves.size), moves // mdp.n_actions)
    return csr_array(leaving, onward.shape) - discount * onward


def reachable_states(mdp: MDP, first: Ints | None = None) -> Bools:
    """The states in which some policy may have to act, from the starts or from ``first``."""
    indptr, column, weight = mdp.rows
    first = np.flatnonzero(mdp.start) if first is None else first
    edges = np.concatenate([weight > 0, np.ones(first.size, bool)]), np.concatenate([column, first])
    starts = np.append(indptr[:: mdp.n_actions], column.size + first.size)
    graph = csr_array((*edges, starts), shape=(mdp.n_states + 1,) * 2)
    graph.eliminate_zeros()
    found = np.zeros(mdp.n_states + 1, bool)
    found[csgraph.breadth_first_order(graph, mdp.n_states, return_predecessors=False)] = True
    return found[:-1]
