"""Linear and integer programmes, stated row by row and solved by HiGHS."""

import itertools
import math
from collections.abc import Iterable

import highspy
import numpy as np


class LinearProgram:
    """Minimises the variables' total cost. No variable is negative."""

    def __init__(self) -> None:
        self.costs: list[float] = []
        self._binaries: list[int] = []
        self._rows: list[dict[int, float]] = []
        self._limits: list[tuple[float, float]] = []

    def variable(self, cost: float = 0, *, binary: bool = False) -> int:
        if binary:
            self._binaries.append(len(self.costs))
        self.costs.append(cost)
        return len(self.costs) - 1

    def require(
        self, terms: Iterable[tuple[int, float]], low: float = -math.inf, high: float = math.inf
    ) -> None:
        """Keeps the sum of each variable times its factor between `low` and `high`."""
        row: dict[int, float] = {}
        for variable, factor in terms:
            row[variable] = row.get(variable, 0) + factor
        self._rows.append(row)
        self._limits.append((low, high))

    def solve(self, tolerance: float = 0) -> list[float] | None:
        """Each variable's value, at a cost within `tolerance` of the least; None if infeasible."""
        highs = highspy.Highs()  # type: ignore[no-untyped-call]
        highs.setOptionValue("output_flag", False)
        highs.setOptionValue("threads", 1)
        highs.setOptionValue("mip_rel_gap", tolerance)
        count, binaries = len(self.costs), np.array(self._binaries, np.int32)
        upper = np.full(count, math.inf)
        upper[binaries] = 1
        highs.addVars(count, np.zeros(count), upper)
        highs.changeColsCost(count, np.arange(count, dtype=np.int32), np.array(self.costs, float))
        highs.changeColsIntegrality(len(binaries), binaries, np.ones(len(binaries), np.uint8))
        starts = np.cumsum([0, *map(len, self._rows)], dtype=np.int32)
        low, high = np.array(self._limits, float).reshape(-1, 2).T.copy()
        variables = np.fromiter(itertools.chain(*self._rows), np.int32)
        factors = np.fromiter(itertools.chain(*(row.values() for row in self._rows)), float)
        highs.addRows(len(self._rows), low, high, len(factors), starts[:-1], variables, factors)
        highs.run()
        solved = highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
        return list(highs.getSolution().col_value) if solved else None
