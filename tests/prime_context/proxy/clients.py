"""Small agents on the official SDKs, a model for them, and a proxy to put between."""

import asyncio
import contextlib
import json
import os
import sys
from dataclasses import dataclass, field

import anthropic
import openai
import pytest

from prime_context.proxy.server import open_proxy
from prime_context.proxy.upstream import Upstream
from tests.provider import Say

KEY = "sk-dummy-5d41402abc4b2a76"
ERRORS = (openai.APIError, anthropic.APIError)
SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}}


def log(name):
    """Long and repetitive, so that the line in the middle is left out of its view."""
    return "".join(f"INFO {name} worker step {n} took {1000 + n * 7} ms\n" for n in range(1, 1001))


def hidden_line(name):
    return log(name).splitlines()[499]


def recover(text="", commands=(), **arguments):
    arguments = arguments or {"action": "read", "id": "obs_1", "startLine": 500, "endLine": 500}
    return Say(text, commands, raw_calls=(("prime_context", json.dumps(arguments)),), usage=(1, 2, 3, 4))


def sent(model):
    return list(map(json.dumps, model.requests))


@contextlib.asynccontextmanager
async def proxied(home, url, *agents, recall=False):
    async with open_proxy(home, recall) as proxy:
        proxy.url = await proxy.address(Upstream.parse(url))
        for agent in agents:
            agent.url = proxy.url
        yield proxy


async def start(*words, **environment):
    """The `prime-context` command."""
    pipe = asyncio.subprocess.PIPE
    # A test run in the background of a script would hand SIGINT down as ignored.
    heed = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", f"{heed}; from prime_context.cli import main; main()", *words),
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        env=os.environ | environment,
        start_new_session=True,
    )


@dataclass
class Agent:
    """Its one tool prints the log that the command names."""

    stream: bool = True
    url: str = ""
    key: str = KEY
    history: list = field(default_factory=list)
    replies: list = field(default_factory=list)
    options: dict = field(default_factory=dict)
    output: object = staticmethod(log)

    async def ask(self, text):
        self.history.append({"role": "user", "content": text})
        return await self.go_on()

    async def go_on(self):
        while (said := await self.step()) is None:
            pass
        return said

    async def step(self):
        """One request, and the results of its calls. Returns the text of a reply that made none."""
        said, calls = await self.request()
        assert all(name == "bash" for _, name, _ in calls)
        self.history += self.results([(call_id, self.output(arguments["command"])) for call_id, _, arguments in calls])
        return None if calls else said

    def openai(self):
        return openai.AsyncOpenAI(
            base_url=self.url, api_key=self.key, max_retries=0, http_client=openai.DefaultAsyncHttpxClient(verify=False)
        )


class Chat(Agent):
    async def request(self):
        tools = [{"type": "function", "function": {"name": "bash", "parameters": SCHEMA}}]
        body = {"model": "m", "messages": [{"role": "system", "content": "Be brief."}, *self.history], "tools": tools}
        async with self.openai() as client:
            if self.stream:
                async with client.chat.completions.stream(
                    **body | self.options, stream_options={"include_usage": True}
                ) as events:
                    reply = await events.get_final_completion()
            else:
                reply = await client.chat.completions.create(**body | self.options)
        self.replies.append(reply)
        message = reply.choices[0].message
        extras = {"parsed": True, "tool_calls": {"__all__": {"index": True, "function": {"parsed_arguments"}}}}
        self.history.append(message.model_dump(exclude_none=True, exclude=extras))
        return message.content, [
            (c.id, c.function.name, json.loads(c.function.arguments)) for c in message.tool_calls or ()
        ]

    def results(self, pairs):
        return [{"role": "tool", "tool_call_id": call_id, "content": text} for call_id, text in pairs]


class Responses(Agent):
    async def request(self):
        tools = [{"type": "function", "name": "bash", "parameters": SCHEMA}]
        body = {"model": "m", "instructions": "Be brief.", "input": self.history, "tools": tools, "store": False}
        async with self.openai() as client:
            if self.stream:
                async with client.responses.stream(**body | self.options) as events:
                    reply = await events.get_final_response()
            else:
                reply = await client.responses.create(**body | self.options)
        self.replies.append(reply)
        extras = {"parsed_arguments": True, "content": {"__all__": {"parsed"}}}
        self.history += [item.model_dump(exclude_none=True, exclude=extras) for item in reply.output]
        calls = [item for item in reply.output if item.type == "function_call"]
        return reply.output_text, [(call.call_id, call.name, json.loads(call.arguments)) for call in calls]

    def results(self, pairs):
        return [{"type": "function_call_output", "call_id": call_id, "output": text} for call_id, text in pairs]


class Messages(Agent):
    """Moves its cache marker to the end of each request, as real clients do."""

    async def request(self):
        *earlier, last = self.history
        *blocks, block = (
            [{"type": "text", "text": last["content"]}] if isinstance(last["content"], str) else last["content"]
        )
        marked = {**last, "content": [*blocks, block | {"cache_control": {"type": "ephemeral"}}]}
        body = {"model": "m", "max_tokens": 99, "system": "Be brief.", "messages": [*earlier, marked]}
        body |= {"tools": [{"name": "bash", "input_schema": SCHEMA}]} | self.options
        http = anthropic.DefaultAsyncHttpxClient(verify=False)
        async with anthropic.AsyncAnthropic(
            base_url=self.url.removesuffix("/v1"), api_key=self.key, max_retries=0, http_client=http
        ) as client:
            if self.stream:
                async with client.messages.stream(**body) as events:
                    reply = await events.get_final_message()
            else:
                reply = await client.messages.create(**body)
        self.replies.append(reply)
        self.history.append(
            {"role": "assistant", "content": [block.model_dump(exclude_none=True) for block in reply.content]}
        )
        said = "".join(block.text for block in reply.content if block.type == "text")
        return said, [(block.id, block.name, block.input) for block in reply.content if block.type == "tool_use"]

    def results(self, pairs):
        blocks = [{"type": "tool_result", "tool_use_id": call_id, "content": text} for call_id, text in pairs]
        return [{"role": "user", "content": blocks}] if blocks else []


each_api = pytest.mark.parametrize("kind", [Chat, Responses, Messages])
