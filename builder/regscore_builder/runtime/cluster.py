"""Tasks on Dask: a loopback-only LocalCluster, or a scheduler that the user runs."""

import logging
import pickle
import signal
import socket
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from multiprocessing import resource_tracker
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import dask.config
from dask.system import CPU_COUNT
from distributed import Client, Future, KilledWorker, LocalCluster, Status
from distributed.client import ClosedClientError
from distributed.comm.core import CommClosedError
from distributed.system import MEMORY_LIMIT

from regscore.errors import InputError, RegscoreError
from regscore_builder.runtime.code import build_version
from regscore_builder.runtime.workers import Item, Result, Workers

log = logging.getLogger(__name__)

_BYTES_PER_WORKER = 3 << 30
_RESUME = "Run the same command again to resume"
_SCHEDULER_LOST = f"the Dask scheduler was lost. {_RESUME}"
_LOCAL_SETTINGS = {
    "distributed.scheduler.worker-saturation": 1.0,
    "distributed.worker.profile.enabled": False,
    "distributed.nanny.pre-spawn-environ": {
        **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], 1),
        **dict.fromkeys(["POLARS_MAX_THREADS", "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS"], 1),
    },
}


def default_worker_count() -> int:
    """One a core, as memory allows. Dask's figures respect cgroups and CPU affinity."""
    return max(1, min(CPU_COUNT, MEMORY_LIMIT // _BYTES_PER_WORKER))


class DaskWorkers(Workers):
    def __init__(self, count: int | None, scheduler: str | None, cleanup: ExitStack) -> None:
        if count and scheduler:
            raise InputError("--workers starts local workers, so it cannot go with --scheduler")
        self._local_count = count or default_worker_count()
        self._scheduler = scheduler
        self._cleanup = cleanup

    @property
    def count(self) -> int:
        return max(1, len(self._client.nthreads())) if self._scheduler else self._local_count

    def require_visible(self, paths: Sequence[Path]) -> None:
        if self._scheduler:
            missing = self._client.run(_first_missing, [str(path) for path in paths])
            for worker, path in missing.items():
                if path:
                    message = f"worker {worker} cannot see this. Workers must share the file system"
                    raise InputError(message, path)

    def _run(
        self, function: Callable[[Item], Result], items: list[Item]
    ) -> Iterator[tuple[int, Result]]:
        # Dask shuts a worker down for a task that it cannot unpickle, so tasks do that themselves.
        task = partial(_run_task, build_version(), pickle.dumps(function))
        with _dask_faults_explained():
            futures = {
                self._client.submit(task, pickle.dumps(item), pure=False, priority=-index): index
                for index, item in enumerate(items)
            }
        return self._results(futures)

    def _results(self, waiting: dict[Future[Any], int]) -> Iterator[tuple[int, Any]]:
        finished: SimpleQueue[Future[Any]] = SimpleQueue()
        try:
            with _dask_faults_explained():
                for future in waiting:
                    future.add_done_callback(finished.put)
                while waiting:
                    try:
                        future = finished.get(timeout=2)
                    except Empty:
                        self._check_alive()
                        continue
                    result, error = future.result()
                    future.release()  # or losing its worker would run it again
                    if error:
                        raise error
                    yield waiting.pop(future), result
        finally:
            for future in waiting:
                future.release()

    def _check_alive(self) -> None:
        """Dask would wait for ever. On the user's scheduler, new workers may yet join."""
        if self._client.status != "running":
            raise RegscoreError(_SCHEDULER_LOST)
        local = self._client.cluster
        if local and all(nanny.status == Status.closed for nanny in local.workers.values()):
            raise RegscoreError(f"every worker has stopped. {_RESUME}")

    @cached_property
    def _client(self) -> Client:
        """Made on first use, so that a build with nothing to do starts no processes."""
        # Dask logs tracebacks for the faults that we report in one line.
        for name in ("distributed", "distributed.client"):
            logging.getLogger(name).handlers = [logging.NullHandler()]
        if self._scheduler:
            return self._connect(self._scheduler)
        with _children_deaf_to_ctrl_c():
            return self._start_local()

    def _start_local(self) -> Client:
        enter = self._cleanup.enter_context
        enter(dask.config.set(_LOCAL_SETTINGS))
        cluster = LocalCluster(
            n_workers=self._local_count,
            threads_per_worker=1,  # the bigWig libraries hold the GIL
            memory_limit=0,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL + 1,
            local_directory=enter(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)),
        )
        client: Client = enter(Client(enter(cluster), set_as_default=False))
        return client

    def _connect(self, address: str) -> Client:
        try:
            client: Client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
        self._cleanup.enter_context(client)
        if not client.nthreads():
            log.info("Waiting for a worker to join %s", address)
            client.wait_for_workers(1)

        def installed_version() -> str:  # nested, so that it travels to workers without regscore
            try:
                from regscore_builder.runtime.code import build_version
            except ImportError:
                return "(not installed, or an older one)"
            return build_version()

        for worker, version in client.run(installed_version).items():
            _check_version(worker, version, build_version())
        return client


@contextmanager
def _dask_faults_explained() -> Iterator[None]:
    try:
        yield
    except KilledWorker:
        message = f"workers keep dying, probably for lack of memory. Use fewer. {_RESUME}"
        raise RegscoreError(message) from None
    except (CancelledError, CommClosedError, ClosedClientError):
        raise RegscoreError(_SCHEDULER_LOST) from None


@contextmanager
def _children_deaf_to_ctrl_c() -> Iterator[None]:
    """Threads and processes inherit the blocked signal, so only we react, and then stop them."""
    resource_tracker.ensure_running()  # starting it later would unblock the signal
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _first_missing(paths: list[str]) -> str | None:
    return next((path for path in paths if not Path(path).exists()), None)


def _check_version(worker: str, version: str, wanted: str) -> None:
    if version != wanted:
        raise InputError(
            f"worker {worker} has regscore {version}, but this is {wanted}. "
            "Install the same version everywhere"
        )


def _run_task(version: str, function: bytes, item: bytes) -> tuple[Any, Exception | None]:
    """The result or the user's error. Returning the error keeps Dask from logging a traceback."""
    try:
        _check_version(socket.gethostname(), build_version(), version)  # it may have joined late
        return pickle.loads(function)(pickle.loads(item)), None
    except (RegscoreError, OSError) as error:
        return None, error
    except BaseException as error:
        if type(error).__name__ == "PanicException":  # from Rust; Dask would wait for ever
            raise RuntimeError(str(error)) from None
        raise


@contextmanager
def start_workers(count: int | None = None, scheduler: str | None = None) -> Iterator[Workers]:
    with ExitStack() as cleanup:
        yield DaskWorkers(count, scheduler, cleanup)
