"""Maximum-weight bipartite matching."""

from collections.abc import Mapping

from munkres import Munkres

Pair = tuple[str, str]


def best_assignment(weights: Mapping[Pair, float]) -> list[Pair]:
    """Only the listed pairs can be matched. No weight may be negative."""
    rows = list(dict.fromkeys(row for row, _ in weights))
    columns = list(dict.fromkeys(column for _, column in weights))
    if len(weights) == len(rows) == len(columns):
        return list(weights)
    # A square matrix of whole numbers, so that neither padding nor rounding can break a tie.
    size = max(len(rows), len(columns))
    top = round(max(weights.values()) * 1e6) + 1
    costs = [[top + 1] * size for _ in range(size)]
    for (row, column), weight in weights.items():
        costs[rows.index(row)][columns.index(column)] = top - round(weight * 1e6)
    chosen = Munkres().compute(costs)
    return [(rows[i], columns[j]) for i, j in chosen if costs[i][j] <= top]
