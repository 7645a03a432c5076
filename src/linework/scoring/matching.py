"""A one-to-one matching with the most pairs and then the least distance, kept optimal as nodes come and go.

It is the Hungarian method on a maximum-weight matching. A pair is worth PAIR less its distance, and
every node has a price. The matching is optimal as long as

- no pair is worth more than its two prices together, and matched pairs are worth exactly that;
- no price is negative, and unmatched nodes cost nothing.

Adding or removing a node leaves at most one node unmatched at a price, and one shortest-path search
mends that. Neighbouring thresholds share nearly all their pixels, so this is far less work than
solving each from nothing. All sums are whole numbers: the result is the same on every machine.
"""

import heapq
import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from linework.contours.compiled import compiled
from linework.errors import LineworkError
from linework.scoring.lines import Lines

# For one annotator of one picture. They bound the time to find the pairs, and their memory to 1.6 GB.
MAX_RADIUS, MAX_PLACES, MAX_PAIRS = 1000, 4 * 10**9, 10**8

UNITS_PER_PIXEL = 2**16
PAIR = 2**56  # More than any sum of distances, so one more pair always wins.
_ABSENT = 2**60  # At this price no pair is worth making.
_NOBODY = -1


class _Graph(NamedTuple):
    """Node n may pair with `neighbours[starts[n]:starts[n + 1]]`. Predicted pixels come first."""

    starts: NDArray[np.int64]
    neighbours: NDArray[np.int32]
    distances: NDArray[np.int32]


def match(lines: Lines, truth: NDArray[np.bool_], radius: float) -> NDArray[np.int32]:
    """(steps, truth pixels in reading order): the index in `lines.pixels` of each one's partner, or -1."""
    graph = _candidates(lines.pixels, truth, radius)
    return _follow(graph, len(lines.pixels), lines.toggled, lines.ends)


def _candidates(predicted: NDArray[np.intp], truth: NDArray[np.bool_], radius: float) -> _Graph:
    drawn = np.column_stack(np.divmod(np.flatnonzero(truth), truth.shape[1]))
    too_many = LineworkError(
        f"too many pairs lie within {radius:.0f} pixels: lower the tolerance, or reduce the picture"
    )
    if radius > MAX_RADIUS or len(drawn) * math.pi * radius**2 > MAX_PLACES:
        raise too_many
    nodes = np.full(truth.shape, _NOBODY, np.int32)
    nodes[tuple(predicted.T)] = np.arange(len(predicted))
    counting = _Graph(np.zeros(len(predicted) + len(drawn) + 1, np.int64), *np.empty((2, 0), np.int32))
    _link(counting, nodes, drawn, _disc(radius), False)
    ends = np.cumsum(counting.starts)
    if ends[-1] > 2 * MAX_PAIRS:
        raise too_many
    graph = _Graph(ends, *np.empty((2, ends[-1]), np.int32))
    _link(graph, nodes, drawn, _disc(radius), True)
    return graph


@lru_cache(maxsize=4)
def _disc(radius: float) -> NDArray[np.int32]:
    """Rows of dy, dx and distance."""
    dy, dx = np.indices((2 * int(radius) + 1,) * 2).reshape(2, -1) - int(radius)
    steps = np.column_stack([dy, dx, np.rint(np.hypot(dy, dx) * UNITS_PER_PIXEL)])
    return np.ascontiguousarray(steps[dy**2 + dx**2 <= radius**2], np.int32)


@compiled
def _link(
    graph: _Graph, nodes: NDArray[np.int32], drawn: NDArray[np.intp], disc: NDArray[np.int32], filling: bool
) -> None:
    """Count each node's candidates into `starts`; or, given their ends there, fill each range backwards."""
    starts, neighbours, distances = graph
    height, width = nodes.shape
    first = len(starts) - 1 - len(drawn)
    for index in range(len(drawn)):
        for step in range(len(disc)):
            y, x = drawn[index, 0] + disc[step, 0], drawn[index, 1] + disc[step, 1]
            if 0 <= y < height and 0 <= x < width and nodes[y, x] != _NOBODY:
                one, other = nodes[y, x], first + index
                starts[one] += -1 if filling else 1
                starts[other] += -1 if filling else 1
                if filling:
                    neighbours[starts[one]], neighbours[starts[other]] = other, one
                    distances[starts[one]] = distances[starts[other]] = disc[step, 2]


@compiled
def _follow(
    graph: _Graph, predicted: int, toggled: NDArray[np.intp], ends: NDArray[np.intp]
) -> NDArray[np.int32]:
    count = len(graph.starts) - 1
    prices = np.zeros(count, np.int64)
    prices[:predicted] = _ABSENT
    mates = np.full(count, _NOBODY, np.int32)
    costs, parents, reached = np.full(count, _ABSENT), np.empty(count, np.int32), np.empty(count, np.int32)
    heap = [(0, 0)]
    partners = np.empty((len(ends), count - predicted), np.int32)
    for step in range(len(ends)):
        arrived, abandoned = [], []
        for node in toggled[ends[step - 1] if step else 0 : ends[step]]:
            if graph.starts[node] == graph.starts[node + 1]:
                continue
            if prices[node] == _ABSENT:
                arrived.append(node)
                continue
            prices[node] = _ABSENT
            if mates[node] != _NOBODY:
                abandoned.append(np.intp(mates[node]))
                mates[mates[node]] = _NOBODY
                mates[node] = _NOBODY
        for node in arrived:
            prices[node] = PAIR
        for node in arrived + abandoned:
            if mates[node] == _NOBODY and prices[node] > 0:
                _settle(node, graph, prices, mates, costs, parents, reached, heap)
        partners[step] = mates[predicted:]
    return partners


@compiled
def _settle(
    root: int,
    graph: _Graph,
    prices: NDArray[np.int64],
    mates: NDArray[np.int32],
    costs: NDArray[np.int64],
    parents: NDArray[np.int32],
    reached: NDArray[np.int32],
    heap: list[tuple[Any, Any]],
) -> None:
    """Dijkstra's search along alternating paths for the cheapest way to mend `root`.

    A path ends at a free node of the other side, or at a node of this side that gives up its mate.
    """
    best, last, gives_up = _ABSENT, root, True
    node, cost, reached_count = root, 0, 0
    heap.clear()
    while True:
        cost += prices[node]
        if cost < best:
            best, last, gives_up = cost, node, True
        for edge in range(graph.starts[node], graph.starts[node + 1]):
            other = graph.neighbours[edge]
            through = cost - PAIR + prices[other] + graph.distances[edge]
            if through < min(best, costs[other]):
                if costs[other] == _ABSENT:
                    reached[reached_count] = other
                    reached_count += 1
                costs[other], parents[other] = through, node
                if mates[other] == _NOBODY:
                    best, last, gives_up = through, other, False
                else:
                    heapq.heappush(heap, (through, np.intp(other)))
        while heap and heap[0][0] > costs[heap[0][1]]:
            heapq.heappop(heap)
        if not heap or heap[0][0] >= best:
            break
        cost, nearest = heapq.heappop(heap)
        node = mates[nearest]

    prices[root] -= best
    for other in reached[:reached_count]:
        if costs[other] < best:
            prices[other] += best - costs[other]
            prices[mates[other]] -= best - costs[other]
        costs[other] = _ABSENT

    if gives_up:
        mates[last], last = _NOBODY, mates[last]
    while last != _NOBODY:
        node = parents[last]
        mates[last] = node
        mates[node], last = last, mates[node]
