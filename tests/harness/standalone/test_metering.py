"""Side calls to other models."""

import pytest

from arms.agent.client import Client, ModelError
from arms.agent.session import OtherModel
from harness.standalone.metering import Meter
from tests.agent_cli import DONE
from tests.provider import Say, provider
from tests.support import KEY, caps, live_model


async def test_a_key_goes_only_to_its_own_server_and_one_cap_covers_every_model(tmp_path, monkeypatch):
    monkeypatch.setenv("TEST_API_KEY", KEY)

    async def ask(wanted):
        client = Client(await meter.access_to(wanted))
        try:
            await client.ask("observer", "Watch.", "This.", 10, None)
        finally:
            await client.close()

    async with (
        provider([DONE, Say("Dear.", usage=(10**6, 0, 0, 1))]) as own,
        provider([DONE] * 2) as other,
        Meter.open(live_model(own), caps(run_usd=1), tmp_path) as meter,
    ):
        elsewhere = [OtherModel(base_url=other.url), OtherModel(base_url=other.url, key="its-own")]
        for wanted in (OtherModel("small"), *elsewhere, OtherModel()):
            await ask(wanted)
        with pytest.raises(ModelError, match="budget"):
            await ask(elsewhere[0])
    assert [body["model"] for body in own.requests] == ["small", "model-1"]
    keys = [headers.get("authorization") for headers in own.headers + other.headers]
    assert keys == [f"Bearer {KEY}", f"Bearer {KEY}", None, "Bearer its-own"]
