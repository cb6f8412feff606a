"""The progress bar, and what is said beside it."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from .._warnings import warn


class Progress:
    """A progress bar that any thread may advance. With no bar, it only passes warnings on."""

    def __init__(self, bar: "tqdm[None] | None" = None, explains: bool = False) -> None:
        self._bar = bar
        self._explains = explains
        self._lock = threading.Lock()
        self._has_warned = False
        self._noted: set[tuple[str, ...]] = set()

    def explain(self, reasons: tuple[str, ...]) -> None:
        """Say why the fit goes as it does, if that was asked for. Each plan is said once."""
        with self._lock:
            if self._explains and reasons not in self._noted:
                self._noted.add(reasons)
                tqdm.write("\n".join(reasons), file=sys.stderr)

    def advance(self, n_learners: int) -> None:
        if self._bar is not None:
            with self._lock:
                self._bar.update(n_learners)

    def warn_once(self, message: str) -> None:
        """Give only the first warning of a fit, since every slice may have the same to say."""
        if not self._has_warned:
            self._has_warned = True
            warn(message)


@contextmanager
def progress_bar(verbose: int, title: str, n_learners: int) -> Iterator[Progress]:
    if not verbose:
        yield Progress()
        return
    with tqdm(total=n_learners, desc=title, unit="learner") as bar:
        yield Progress(bar, explains=verbose > 1)
