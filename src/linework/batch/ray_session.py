"""Joining a Ray cluster, or starting one that speaks to nobody else."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

import ray
import ray.data

from linework.cores import thread_count
from linework.errors import UsageError, explained

_ANSWER_SECONDS = 10
_SILENT = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_BACKEND_LOG_LEVEL": "fatal"}
# The name misleads: on any system, this is what keeps Ray's servers on loopback.
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
# Ray wants room for data, and we send it only paths.
_OBJECT_STORE_BYTES = 2**30


@contextmanager
def connected(address: str, threads: int | None) -> Iterator[None]:
    """A program that is connected already keeps its own connection."""
    with ExitStack() as session:
        if not ray.is_initialized():
            session.enter_context(patch.dict(os.environ, _SILENT))
            session.callback(ray.shutdown)
            if address == "local":
                os.environ.update(_LOOPBACK)
                _start(thread_count(threads))
            else:
                _join(address)
        session.enter_context(_quiet())
        yield


def _start(cores: int) -> None:
    with (
        explained("cannot start Ray", Exception),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # With the dashboard and usage reports both off, that process still calls clouds' metadata servers.
        patch("ray._private.services.start_api_server", return_value=(None, None)),
    ):
        ray.init(
            "local",
            num_cpus=cores,
            include_dashboard=False,
            object_store_memory=_OBJECT_STORE_BYTES,
            logging_level=logging.ERROR,
            log_to_driver=False,
        )


def _join(address: str) -> None:
    with explained(f"cannot reach Ray at {address}", Exception):
        if address != "auto":
            head = urlsplit(f"//{address}")
            if "/" in address or not head.port:
                raise UsageError(f"--ray takes local, auto or the head node's HOST:PORT, not {address!r}")
            # Ray itself would keep trying for many minutes.
            socket.create_connection((head.hostname, head.port), _ANSWER_SECONDS).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)


@contextmanager
def _quiet() -> Iterator[None]:
    """Progress and failures are reported as in a local run."""
    context = ray.data.DataContext.get_current().copy()
    context.enable_progress_bars = context.print_on_execution_start = False
    with (
        ray.data.DataContext.current(context),
        patch.object(logging.getLogger("ray.data"), "handlers", [logging.NullHandler()]),
    ):
        yield
