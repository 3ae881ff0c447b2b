"""The gateway for one conversation: an account for each model that it uses, and one cap over them all."""

import contextlib
import hashlib
from collections.abc import AsyncIterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from arms.agent.client import ModelError
from arms.agent.session import OtherModel
from arms.protocols import ModelAccess
from harness.errors import BadInput
from harness.gateway.accounts import Account, Budget
from harness.gateway.admission import Admission
from harness.gateway.caps import DEFAULT_TOKENS, check_caps
from harness.gateway.endpoints import PROVIDERS, Endpoint, ModelChoice, choose_endpoint
from harness.gateway.server import Gateway
from harness.store.journal import read_spend
from reports.data.schema import AttemptKey, Caps

DOLLARS = 5.0
JOURNALS = "calls"


def chosen_caps(dollars: float | None, tokens: int | None, model: Endpoint) -> Caps:
    check_caps({"--budget-usd": dollars}, {"--budget-tokens": tokens}, [model])
    tokens = tokens or (None if model.prices else DEFAULT_TOKENS)
    return Caps(attempt_usd=None, run_usd=dollars or DOLLARS, attempt_tokens=tokens)


class Meter:
    def __init__(
        self, gateway: Gateway, stack: contextlib.AsyncExitStack, model: Endpoint, caps: Caps, folder: Path
    ) -> None:
        self._gateway, self._stack, self._model, self._folder = gateway, stack, model, folder
        self._budget = Budget(caps)
        self._admitted: dict[OtherModel, Admission] = {}

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, model: Endpoint, caps: Caps, folder: Path) -> AsyncIterator["Meter"]:
        async with Gateway.start() as gateway, contextlib.AsyncExitStack() as stack:
            yield cls(gateway, stack, model, caps, folder)

    @property
    def spending(self) -> str:
        calls = [call for admission in self._admitted.values() for call in admission.account.calls]
        unknown = sum(call.cost_usd is None for call in calls)
        known = f"${sum(call.cost_usd or 0 for call in calls):.4f}"
        cost = (
            known if not unknown else "unknown" if unknown == len(calls) else f"{known} and {unknown} of unknown cost"
        )
        return f"Model calls: {len(calls)}. Cost: {cost}."

    async def access_to(self, wanted: OtherModel) -> ModelAccess:
        if wanted not in self._admitted:
            model = self._other(wanted)
            assert model.upstream
            key = AttemptKey(task=self._folder.name, arm="agent", repeat=1, attempt=1)
            journal = self._folder / JOURNALS / f"{datetime.now(UTC):%Y%m%d-%H%M%S.%f}"
            journal.mkdir(parents=True)
            account = Account(key, model, self._budget, journal, most_calls=None)
            # The same after a resume, which can then use what the provider has cached.
            mark = f"{int(hashlib.sha256(key.task.encode()).hexdigest(), 16) % 10**12:012d}"
            admitting = self._gateway.admit(account, model.upstream, mark)
            self._admitted[wanted] = await self._stack.enter_async_context(admitting)
        return self._admitted[wanted].access

    def _other(self, wanted: OtherModel) -> Endpoint:
        own = self._model
        assert own.upstream
        provider, name = wanted.provider or own.provider, wanted.name or own.name
        prefix, _, rest = name.partition("/")
        # OpenRouter's own names for models begin with a provider's.
        if wanted.name and not wanted.provider and prefix in (*PROVIDERS, provider) and rest:
            provider, name = (provider, name) if provider == "openrouter" != prefix else (prefix, rest)
        same_server = provider == own.provider and not wanted.base_url
        if same_server and name == own.name and not wanted.key:
            return own
        url, api = (own.upstream.url, own.api) if same_server else (wanted.base_url, None)
        try:
            # A key goes only to the server that it was given for.
            choice = ModelChoice(f"{provider}/{name}", url, api, "default", None)
            model = choose_endpoint(choice, datetime.now(UTC), with_key=not (wanted.key or wanted.base_url))
        except BadInput as error:
            raise ModelError(str(error)) from error
        assert model.upstream
        return replace(model, upstream=replace(model.upstream, key=wanted.key or model.upstream.key))


def write_calls(folder: Path) -> None:
    """Make one table of the journals of every model and every start, even of one that was killed."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    calls = (call for journal in sorted(folder.glob(f"{JOURNALS}/*")) for call in read_spend(journal).calls)
    if rows := [call.model_dump() | {"call": number} for number, call in enumerate(calls, 1)]:
        pq.write_table(pa.Table.from_pylist(rows), folder / "calls.parquet")
