"""The progress bar."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm


class Bar:
    def __init__(self, bar: "tqdm[None] | None") -> None:
        self._bar, self._lock = bar, threading.Lock()
        self._said: set[str] = set()

    def advance(self, n_learners: int) -> None:
        if self._bar is not None:
            with self._lock:
                self._bar.update(n_learners)

    def say(self, message: str) -> None:
        """Once, however many slices have it to say."""
        if self._bar is not None and message not in self._said:
            self._said.add(message)
            self._bar.write(message, file=sys.stderr)


@contextmanager
def progress_bar(verbose: int, title: str, n_learners: int) -> Iterator[Bar]:
    if not verbose:
        yield Bar(None)
        return
    with tqdm(total=n_learners, desc=title, unit="learner") as bar:
        yield Bar(bar)
