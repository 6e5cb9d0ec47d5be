"""Spreading runs over this machine's cores or a Dask cluster, so that a crash costs one run."""

import signal
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import NamedTuple

from mission.rehearsal.runs import Run, fly_run
from vehicle.errors import InputError

CONNECT_TIME = 10.0  # s for a cluster to answer, and again for it to have a worker
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Job(NamedTuple):
    scenario: int  # an index into the pickled scenarios
    seed: int


Result = tuple[Job, Run | None]
Results = Generator[Result]


def _lost(job: Job, how: str) -> Run:
    return Run(job.seed, False, "crashed", f"the process that flew it died ({how})")


def fly_locally(pickled: Sequence[bytes], jobs: Sequence[Job], workers: int | None) -> Results:
    """Yield each run as it ends."""
    import joblib

    workers = min(workers or joblib.cpu_count(), len(jobs))
    waiting = deque(jobs)
    while waiting:
        suspects = yield from _fly_until_broken(pickled, waiting, workers)
        # A death takes the whole pool with it. Flown alone, the innocent runs end as they would.
        while suspects:
            for job in (yield from _fly_until_broken(pickled, suspects, 1)):
                yield job, _lost(job, "it crashed, exited or ran out of memory")


def _fly_until_broken(
    pickled: Sequence[bytes], waiting: deque[Job], workers: int
) -> Generator[Result, None, deque[Job]]:
    """Take jobs from `waiting`, and return those that were being flown if a worker died."""
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        workers,
        timeout=CONNECT_TIME,  # so that idle workers leave if this process is killed
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
        env=ONE_THREAD,
    )
    flying: dict[Future[Run | None], Job] = {}
    try:
        while waiting or flying:
            while waiting and len(flying) < workers:
                job = waiting[0]
                flying[pool.submit(fly_run, pickled[job.scenario], job.seed)] = job
                waiting.popleft()
            for future in wait(flying, return_when=FIRST_COMPLETED).done:
                run = future.result()
                yield flying.pop(future), run
    except BrokenExecutor:
        pass
    finally:
        pool.shutdown(kill_workers=bool(flying))
    return deque(flying.values())


def fly_on_cluster(pickled: Sequence[bytes], jobs: Sequence[Job], address: str) -> Results:
    """Yield each run as it ends. The scheduler itself flies again what a dead worker held."""
    try:
        import distributed
    except ImportError:
        raise InputError("--cluster needs Dask: pip install 'divetree[cluster]'") from None
    try:
        client = distributed.Client(address, timeout=CONNECT_TIME, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_TIME)
        except TimeoutError:
            raise InputError(f"the Dask scheduler at {address} has no workers") from None
        # As tasks, and not scattered, they outlive the worker that holds them.
        shared = [client.submit(bytes, content) for content in pickled]
        futures = {
            client.submit(fly_run, shared[job.scenario], job.seed, pure=False): job for job in jobs
        }
        for future in distributed.as_completed(futures, loop=client.loop):  # type: ignore[no-untyped-call]
            job = futures[future]
            try:
                yield job, future.result()
            except Exception as error:
                yield job, _lost(job, type(error).__name__)
