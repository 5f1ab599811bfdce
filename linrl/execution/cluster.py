"""Workers on a Dask cluster."""

import logging
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from typing import Any

import cloudpickle

from linrl.base.errors import InputError
from linrl.execution.remote import RemoteWorkers

CONNECT_SECONDS = 10
_LOST = "the Dask scheduler was lost or cancelled the run; finished seeds are kept"


class DaskWorkers(RemoteWorkers):
    def __init__(self, client: Any, count: int) -> None:
        super().__init__(count)
        self.client = client

    def call(self, task: Callable[[], Any]) -> Any:
        from distributed import KilledWorker

        # A local function travels by value and the task as bytes, so the scheduler needs no linrl,
        # and a worker without it fails in the task, which Dask reports.
        def play(packed: bytes) -> Any:
            return cloudpickle.loads(packed)()

        if self.client.status != "running":  # A closing client would take the task and never answer.
            raise InputError(_LOST)
        try:
            return self.client.submit(play, cloudpickle.dumps(task), pure=False).result()
        except ImportError as error:
            raise InputError(f"a Dask worker lacks a package ({error}); install it on every worker") from None
        except KilledWorker:
            raise InputError(
                "Dask workers keep dying; see their logs and memory limits; finished seeds are kept"
            ) from None
        except CancelledError:
            raise InputError(_LOST) from None


@contextmanager
def dask_workers(cluster: Any, cores: int) -> Iterator[DaskWorkers]:
    """`cluster` is a scheduler's address, a Dask client, or "local" for `cores` processes on loopback."""
    if find_spec("distributed") is None:
        raise InputError('cluster needs Dask: install linrl with its "dask" extra')
    import dask
    from distributed import Client

    with ExitStack() as stack:
        # Dask advises scattering large arguments, but scattered state would die with its worker.
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}))
        client = cluster
        if cluster == "local":
            client = stack.enter_context(_local_client(cores))
        elif not isinstance(cluster, Client):
            try:
                client = stack.enter_context(Client(str(cluster), timeout=CONNECT_SECONDS))
            except (OSError, ValueError) as error:
                raise InputError(
                    f"cluster={cluster}: expected local or a Dask scheduler's address ({error})"
                ) from None
        threads = sum(client.nthreads().values())
        # Tasks wait in the scheduler, since an adaptive cluster starts no worker until there are some.
        if not threads:
            logging.getLogger("linrl").info("Waiting for the cluster's first worker.")
        yield DaskWorkers(client, max(threads, cores))


@contextmanager
def _local_client(cores: int) -> Iterator[Any]:
    from distributed import Client, LocalCluster

    local = LocalCluster(
        n_workers=cores,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=0,
        silence_logs=logging.ERROR,
    )
    with local, Client(local) as client:
        try:
            yield client
        finally:
            # Closing a cluster while it replaces a dead worker raises, which would hide the run's error.
            if not isinstance(sys.exception(), KeyboardInterrupt):
                with suppress(TimeoutError):
                    client.wait_for_workers(cores, timeout=CONNECT_SECONDS)
