"""The contents of a channel while a graph is evaluated."""

from collections import deque
from collections.abc import Callable

import numpy as np

from laksa_hls.dialects.builtin import Integers


class Queue:
    """A FIFO for each lane. Elements are sign-extended from their width."""

    def __init__(self, lanes: int, refill: Callable[[], None]) -> None:
        self._lanes = [deque[int]() for _ in range(lanes)]
        self._refill = refill
        """Called while a reader waits. It must add elements, or raise."""
        self.given = 0
        self.taken = 0
        """How many elements have gone in, and out."""

    @property
    def is_empty(self) -> bool:
        return not any(self._lanes)

    @property
    def tokens(self) -> int:
        return min(map(len, self._lanes))

    def put(self, tokens: Integers) -> None:
        columns = tokens.reshape(-1, len(self._lanes)).T.tolist()
        for lane, column in zip(self._lanes, columns, strict=True):
            lane.extend(column)
        self.given += tokens.size

    def take(self, count: int) -> Integers:
        """The next tokens: count x lanes."""
        while self.tokens < count:
            self._refill()
        self.taken += count * len(self._lanes)
        return np.array(
            [[lane.popleft() for _ in range(count)] for lane in self._lanes], np.int64
        ).T

    def put_lane(self, lane: int, element: int) -> None:
        self._lanes[lane].append(element)
        self.given += 1

    def take_lane(self, lane: int) -> int:
        while not self._lanes[lane]:
            self._refill()
        self.taken += 1
        return self._lanes[lane].popleft()
