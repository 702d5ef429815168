"""Cutting work into tasks of about a second, and narrowing down those that end in an accident."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait

from simstudy.runner.scheduling.backends import Backend
from simstudy.runner.tasks import Accident, Outcome, Span, Task
from simstudy.runner.worker.evaluate import encode_accident

_SECONDS_A_TASK = 1.0
_MOST_WORK = 100_000
_FASTEST_GROWTH = 8
_MOST_SINGLES = 1000


class Scheduler:
    """Work is counted in calls of one method on one replicate.

    `keep` stores an outcome, and provides any law for which the rest of its task waits.
    """

    def __init__(self, backend: Backend, keep: Callable[[Outcome], None]) -> None:
        self._backend, self._keep = backend, keep
        self._size = 1.0
        self._started: set[str] = set()

    def run(self, spans: Iterable[Span], meanwhile: Callable[[], None] | None = None) -> None:
        """`meanwhile` is called once the first tasks are under way."""
        waiting = _Queue(spans)
        cut = deque(self._first_calls(waiting))  # tasks that go before any more are taken
        running: dict[Future[Outcome | Accident], Task] = {}
        while waiting.work or cut or running:
            slots = self._backend.slots()
            while (waiting.work or cut) and len(running) < slots * self._backend.tasks_a_slot:
                # Tasks shrink toward the end, so that the workers finish together.
                size = min(self._size, max(waiting.work / slots / 1.5, self._size / 16))
                task = cut.popleft() if cut else Task(waiting.take(size))
                running[self._backend.submit(task)] = task
            if meanwhile:
                meanwhile()
                meanwhile = None
            for future in wait(running, timeout=2, return_when=FIRST_COMPLETED).done:
                task, outcome = running.pop(future), future.result()
                if isinstance(outcome, Outcome):
                    self._keep(outcome)
                    waiting.put_back(outcome.left)
                    self._resize(task, outcome)
                elif task.suspect and task.work == 1:
                    self._keep(encode_accident(task.spans[0], outcome.cause))
                else:
                    cut.extendleft(reversed(_pieces(task)))

    def _first_calls(self, waiting: "_Queue") -> list[Task]:
        """A task for each method's first replicate, so that the workers compile different ones."""
        spans = waiting.take(1)
        methods = {method for span in spans for method in span.keys}
        if self._backend.slots() == 1 or methods <= self._started:
            waiting.put_back(spans)
            return []
        self._started |= methods
        return [Task([single]) for span in spans for single in _single_calls(span)]

    def _resize(self, task: Task, outcome: Outcome) -> None:
        if outcome.parts and not (task.suspect or outcome.needs):
            done = task.work - sum(span.work for span in outcome.left)
            fitting = done * _SECONDS_A_TASK / max(sum(outcome.seconds.values()), 1e-6)
            self._size = min(fitting, max(self._size, done * _FASTEST_GROWTH), _MOST_WORK)


class _Queue:
    def __init__(self, spans: Iterable[Span]) -> None:
        self._spans = deque(spans)
        self.work = sum(span.work for span in self._spans)

    def put_back(self, spans: list[Span]) -> None:
        self._spans.extendleft(reversed(spans))
        self.work += sum(span.work for span in spans)

    def take(self, work: float) -> list[Span]:
        """About this much work, and one replicate at least."""
        taken: list[Span] = []
        while self._spans and (work >= 1 or not taken):
            span = self._spans.popleft()
            cut = span.start + max(1, int(work / len(span.keys)))
            if cut < span.stop:
                self._spans.appendleft(span._replace(start=cut))
            taken.append(span := span._replace(stop=min(cut, span.stop)))
            work, self.work = work - span.work, self.work - span.work
        return taken


def _pieces(task: Task) -> list[Task]:
    """A task to try again in parts: single calls, or for a very large task a hundred parts."""
    if task.work > _MOST_SINGLES and (len(task.spans) > 1 or task.work > len(task.spans[0].keys)):
        queue, pieces = _Queue(task.spans), []
        while queue.work:
            pieces.append(Task(queue.take(task.work / 100), suspect=True))
        return pieces
    return [Task([single], suspect=True) for span in task.spans for single in _single_calls(span)]


def _single_calls(span: Span) -> list[Span]:
    return [
        Span(span.cell, {method: key}, replicate, replicate + 1)
        for replicate in range(span.start, span.stop)
        for method, key in span.keys.items()
    ]
