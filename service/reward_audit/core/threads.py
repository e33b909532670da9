"""How work shares torch's threads. Each Python thread has its own count of them."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch


@contextmanager
def single_threaded() -> Iterator[None]:
    """Small products run faster on one thread than shared out, and far faster on a busy machine."""
    with _with_threads(1):
        yield


@contextmanager
def beside(work: Callable[[], object]) -> Iterator[None]:
    """Do `work` too, on half of the threads, since the body cannot keep them all busy."""
    threads = torch.get_num_threads()
    if threads == 1:
        yield
        work()
        return
    with _with_threads(threads - threads // 2), ThreadPoolExecutor(1) as pool:
        done = pool.submit(_with_threads(threads // 2)(work))
        yield
        done.result()


@contextmanager
def _with_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
