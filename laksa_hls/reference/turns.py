"""Lets the processes of a cycle take turns, since one may wait in the middle of a firing."""

from collections.abc import Callable
from contextvars import copy_context
from queue import SimpleQueue
from threading import Thread

from laksa_hls.reference.queues import Queue


class _AbandonedError(Exception):
    pass


class Turn:
    """Runs `work` on a thread of its own, but only while its caller waits in `resume`."""

    def __init__(self, work: Callable[[], None]) -> None:
        self._goes_on: SimpleQueue[bool] = SimpleQueue()
        self._stops: SimpleQueue[BaseException | None] = SimpleQueue()
        self._seen = 0
        self.awaited: Queue | None = None
        """None once the work is done."""
        Thread(target=copy_context().run, args=(self._run, work), daemon=True).start()

    @property
    def can_go_on(self) -> bool:
        return self.awaited is not None and self.awaited.given > self._seen

    def resume(self) -> None:
        self.awaited = None
        self._goes_on.put(True)
        if error := self._stops.get():
            raise error

    def abandon(self) -> None:
        self._goes_on.put(False)

    def wait_for(self, queue: Queue) -> None:
        """Called from within the work."""
        self.awaited, self._seen = queue, queue.given
        self._stops.put(None)
        if not self._goes_on.get():
            raise _AbandonedError

    def _run(self, work: Callable[[], None]) -> None:
        try:
            if self._goes_on.get():
                work()
        except BaseException as error:
            self._stops.put(error)
        else:
            self._stops.put(None)
