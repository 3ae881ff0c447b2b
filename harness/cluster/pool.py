"""Keeps a run's workers in step with the cluster's, as they come and go."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator
from typing import Any

from harness.cluster.channel import Channel, Unfit
from harness.cluster.remote import RemoteWorker
from harness.cluster.transfer import pack
from harness.errors import BadInput, Fault
from harness.log import log
from harness.run.experiment import Setup
from harness.run.resume import differences
from harness.run.schedule import Schedule

POLL_SECONDS = 1


@contextlib.asynccontextmanager
async def cluster(schedule: Schedule, earlier: Setup | None) -> AsyncIterator[None]:
    """Give the schedule the workers of the cluster that the run names. On entering, it has at least one."""
    address = schedule.experiment.spec.scheduler
    try:
        import dask
        from distributed import Client
    except ImportError:
        raise BadInput("--scheduler needs the cluster extra: in pcbench's folder, pip install '.[cluster]'") from None

    # A lost worker gets one line from us, not a traceback from each call that was under way.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    patience = dask.utils.parse_timedelta(dask.config.get("distributed.comm.timeouts.tcp"))
    pool = _Pool(schedule, earlier, patience)
    try:
        client = await Client(address, asynchronous=True, set_as_default=False, name="pcbench")  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise BadInput(f"no dask scheduler answers at {address} ({error})") from error
    keeper = asyncio.create_task(pool.keep(client))
    try:
        await pool.gather(keeper)
        yield
    finally:
        keeper.cancel()
        await asyncio.wait([keeper])
        await pool.close()
        await client.close()


class _Pool:
    def __init__(self, schedule: Schedule, setup: Setup | None, patience: float) -> None:
        self._schedule = schedule
        self._trees, self._order = pack(schedule.experiment)
        self._setup = setup
        """What every worker must agree with: what the run began on, or the first worker's."""
        self._patience = patience
        """Seconds of silence after which the other side is taken to be gone."""
        self._members: dict[str, tuple[Channel, asyncio.Task[None]]] = {}
        self._preparing: set[str] = set()
        self._unfit: dict[str, str] = {}
        self._begun = False

    async def gather(self, keeper: asyncio.Task[None]) -> None:
        """Wait for the workers that are there now. Slow ones join later."""
        first_ready = None
        while not (self._schedule.workers or self._unfit) or self._preparing:
            if keeper.done():
                raise Fault(self._schedule.stopped)
            first_ready = first_ready or (time.monotonic() if self._schedule.workers else None)
            if first_ready and time.monotonic() - first_ready > self._patience:
                break
            await asyncio.sleep(0.05)
        if not self._schedule.workers:
            address, reason = next(iter(self._unfit.items()))
            raise BadInput(f"no worker can run this; {address}: {reason}")
        self._begun = True
        for address, reason in self._unfit.items():
            _warn(f"Leaving out the worker {address}: {reason}")

    async def keep(self, client: Any) -> None:
        """Returns when it has stopped the run."""
        last_served = time.monotonic()
        try:
            while time.monotonic() - last_served < 2 * self._patience:
                async with asyncio.timeout(self._patience):
                    self._update(client, set(await client.nthreads()))
                if self._preparing or not self._schedule.stranded:
                    last_served = time.monotonic()
                await asyncio.sleep(POLL_SECONDS)
            self._schedule.stop(f"the cluster had no usable worker for {2 * self._patience:g} s")
        except (OSError, RuntimeError, AttributeError):
            # A client that has lost its scheduler raises any of these.
            self._schedule.stop("the scheduler was lost")
            self._update(client, set())
        except Exception:
            # Or the schedule would wait for a worker for ever.
            self._schedule.stop("the harness failed")
            log.exception("The harness failed")

    def _update(self, client: Any, present: set[str]) -> None:
        for address, (channel, life) in list(self._members.items()):
            if life.done():
                del self._members[address]
                life.result()
            elif address not in present:
                channel.drop()
        for address in present - self._members.keys() - self._unfit.keys():
            channel = Channel(client, address, self._patience)
            self._preparing.add(address)
            self._members[address] = channel, asyncio.create_task(self._serve(channel))

    async def _serve(self, channel: Channel) -> None:
        experiment, address = self._schedule.experiment, channel.address
        worker = RemoteWorker(channel, experiment, self._schedule.budget)
        try:
            ready = await worker.prepare(self._trees, self._order)
            if found := differences(experiment.describe(self._setup or ready.setup), ready.info):
                raise Unfit(f"there, {found}")
            self._setup = self._setup or ready.setup
            self._schedule.add(worker)
            self._preparing.remove(address)
            await worker.serve()
        except Unfit as reason:
            self._unfit[address] = str(reason)
        except (EOFError, OSError) as error:
            # One that was at work is asked again if the scheduler still lists it.
            if address in self._preparing:
                self._unfit[address] = f"it stopped while it was getting ready; see its log ({type(error).__name__})"
        finally:
            self._preparing.discard(address)
            worker.lose(f"the worker {address} was lost")
        if self._begun:
            unfit = self._unfit.get(address)
            _warn(f"Leaving out the worker {address}: {unfit}" if unfit else f"Lost the worker {address}")
        await channel.close()

    async def close(self) -> None:
        for _, life in self._members.values():
            life.cancel()
        await asyncio.gather(*(channel.close() for channel, _ in self._members.values()))


def _warn(text: str) -> None:
    log.warning(" ".join(text.splitlines()))
