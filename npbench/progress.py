"""How long computations tell whoever is listening where they are, without printing."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
Listener = Callable[[str, int, int], None]
"""Called with the stage, the steps done and the steps in all."""

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(stage: str, done: int = 0, total: int = 1) -> None:
    if listener := _listener.get():
        listener(stage, done, total)


def track(items: Collection[T], stage: str) -> Iterator[T]:
    """Iterate over `items`, reporting each as a step of `stage`."""
    for done, item in enumerate(items):
        report(stage, done, len(items))
        yield item
    report(stage, len(items), len(items))


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
