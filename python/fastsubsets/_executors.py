"""One interface to a `concurrent.futures` executor or a Dask client."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any, TypeVar

T = TypeVar("T")

_LARGE_TASK_WARNING = "distributed.admin.large-graph-warning-threshold"


def check_executor(executor: object) -> None:
    distributed = sys.modules.get("distributed")
    if not isinstance(executor, (Executor, distributed.Client) if distributed else Executor):
        raise ValueError(
            "executor must be a concurrent.futures.Executor or a dask.distributed.Client, "
            f"not {type(executor).__name__}"
        )


class Workers:
    """Runs `job(*arguments)` on the user's executor, which schedules and retries as it sees fit.

    `job` carries the bulky data, as a picklable callable. Dask gets it once. Any other executor
    gets it with every task, so give that a few large tasks.
    """

    def __init__(self, executor: Any, job: Callable[..., Any]) -> None:
        check_executor(executor)
        self._executor: Executor
        self._client = None if isinstance(executor, Executor) else executor
        if self._client is None:
            self._job, self._executor = job, executor
        else:
            # Unlike scattered data, the result of a task outlives the worker that held it.
            with sys.modules["dask"].config.set({_LARGE_TASK_WARNING: sys.maxsize}):
                self._job = executor.submit(_same, job, pure=False)
            self._executor = executor.get_executor(pure=False)

    @property
    def count(self) -> int:
        """How many tasks can run at once, just now: a cluster may grow and shrink."""
        if self._client is None:
            return getattr(self._executor, "_max_workers", None) or os.cpu_count() or 1
        return max(int(sum(self._client.nthreads().values())), 1)

    def submit(self, *arguments: Any) -> Future[Any]:
        return self._executor.submit(_call, self._job, *arguments)


def _same(value: T) -> T:
    return value


def _call(job: Callable[..., T], *arguments: Any) -> T:
    return job(*arguments)
