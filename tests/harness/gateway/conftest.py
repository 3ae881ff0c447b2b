import contextlib
import itertools
from dataclasses import dataclass, replace

import aiohttp
import pytest

from harness.gateway.accounts import Account, Budget
from harness.gateway.admission import Admission
from harness.gateway.server import Gateway
from harness.store.observations import read_observations
from prime_context.wire.apis import APIS
from prime_context.wire.records import Request, System, Tool, User
from reports.data.schema import AttemptKey
from tests.provider import provider
from tests.support import caps, live_model


@dataclass
class Agent:
    """An outside agent that is no more than its HTTP requests."""

    admission: Admission
    client: aiohttp.ClientSession

    @property
    def calls(self):
        return self.admission.account.calls

    def observed(self, kind):
        return [row.value for row in read_observations(self.admission.account.folder) if row.kind == kind]

    def body(self, *said, tools=("bash",), effort=None, **changes):
        access, offered = self.admission.access, tuple(Tool(name, "Runs.", {"type": "object"}) for name in tools)
        request = Request(access.model, (System("Be good."), User("Go."), *said), offered, effort)
        return APIS[access.api].write_request(request) | {"stream": True} | changes

    def post(self, body=None, headers=None):
        path = APIS[self.admission.access.api].PATH
        return self.client.post(f"/v1{path}", json=body or self.body(), headers=headers)

    async def ask(self, *said, headers=None, **changes):
        async with self.post(self.body(*said, **changes), headers) as response:
            return response.status, await response.read()


@pytest.fixture
def outside(tmp_path):
    """Starts a provider and a gateway. Gives the provider, and a way to admit agents under one budget."""

    @contextlib.asynccontextmanager
    async def start(script, *routes, api="chat", limits=None, **changes):
        budget, repeats = Budget(limits or caps()), itertools.count(1)

        @contextlib.asynccontextmanager
        async def admit(*expectations, arm="new", prices=None):
            key = AttemptKey(task="t", arm=arm, repeat=next(repeats), attempt=1)
            model = replace(live_model(served, api), **changes)
            (folder := tmp_path / str(key.repeat)).mkdir()
            account = Account(key, model, budget, folder, prices=prices)
            async with gateway.admit(account, model.upstream, None, expectations, streams=True) as admission:
                headers = {"authorization": f"Bearer {admission.access.token}"}
                async with aiohttp.ClientSession(gateway.url, headers=headers) as client:
                    yield Agent(admission, client)

        async with provider(script, *routes) as served, Gateway.start() as gateway:
            yield served, admit

    return start
