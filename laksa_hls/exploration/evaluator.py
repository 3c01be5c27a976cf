"""Answers from the store where it can, and otherwise asks a worker and stores the answer."""

from collections.abc import Mapping, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

from laksa_hls.errors import LaksaError
from laksa_hls.exploration.executors import LocalPool
from laksa_hls.exploration.outcomes import Grade, Outcome
from laksa_hls.exploration.serialized import SerializedProgram, digest_of
from laksa_hls.exploration.store import Store
from laksa_hls.exploration.tasks import Task, compiler_digest, run_task

Answer = Future[Outcome]


def answered(outcome: Outcome) -> Answer:
    answer = Answer()
    answer.set_result(outcome)
    return answer


class Question(NamedTuple):
    program: SerializedProgram
    config: str
    arguments: Mapping[str, Any]


class Evaluator:
    def __init__(self, store: Store, executor: Executor | None, workers: int | None) -> None:
        self._store = store
        self._executor, self._workers = executor, workers
        self._pool: LocalPool | None = None
        self._running: set[Answer] = set()

    def start(self, questions: Sequence[Question], grade: Grade) -> list[Answer]:
        """Our own workers share them out once they have them all. They start when first needed."""
        if not self._executor and not self._pool:
            self._pool = LocalPool(self._workers)
        with self._pool.lock if self._pool else nullcontext():
            return [self._start(question, grade) for question in questions]

    def _start(self, question: Question, grade: Grade) -> Answer:
        program, config, arguments = question
        key = digest_of(compiler_digest(), program.digest, config, grade)
        if stored := self._store.earlier.get(key):
            return answered(stored)
        task = Task(program, config, grade, compiler_digest() if self._executor else None)
        executor = self._executor or self._pool
        assert executor
        try:
            running = executor.submit(run_task, task)
        except BrokenExecutor as error:
            return answered(_lost(error))
        self._running.add(running)
        running.add_done_callback(partial(self._finish, key, arguments, answer := Answer()))
        return answer

    def stop(self) -> None:
        """An executor that was given stays open. Our own workers start again when needed."""
        for running in self._running.copy():
            running.cancel()
        if self._pool:
            self._pool.shutdown()
            self._pool = None

    def _finish(
        self, key: str, arguments: Mapping[str, Any], answer: Answer, running: Answer
    ) -> None:
        self._running.discard(running)
        error = CancelledError() if running.cancelled() else running.exception()
        try:
            outcome = running.result() if isinstance(error, LaksaError | None) else _lost(error)
            if not outcome.is_accident:
                self._store.add(key, outcome, arguments)
        except LaksaError as obstacle:
            answer.set_exception(obstacle)
        else:
            answer.set_result(outcome)


def _lost(error: BaseException) -> Outcome:
    cause = " ".join(f"{type(error).__name__}: {error}".split())
    return Outcome(reason=f"the worker gave no answer ({cause})", is_accident=True)
