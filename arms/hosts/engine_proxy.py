"""The engine as a proxy, for a host that takes no extension. It runs out here, away from the agent."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import replace

from arms.protocols import Surroundings
from prime_context import Config
from prime_context.proxy.server import open_proxy
from prime_context.proxy.upstream import Upstream


@contextlib.asynccontextmanager
async def behind_engine(config: Config, surroundings: Surroundings) -> AsyncIterator[Surroundings]:
    """The same surroundings, with the engine in the gateway's place."""
    async with open_proxy(surroundings.folder.absolute() / "archive", config=config) as proxy:
        url = await proxy.address(Upstream.parse(f"{surroundings.model.url}/v1"))
        yield replace(surroundings, model=replace(surroundings.model, url=url.removesuffix("/v1")))
