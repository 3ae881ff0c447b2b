"""Inspect AI's task in speed.py: its mock model calls the bash tool with each line of the input, in no container."""

from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score, accuracy, scorer
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import bash
from inspect_ai.util import sandbox


def reply(messages, tools, tool_choice, config):
    left = messages[0].text.splitlines()[sum(message.role == "tool" for message in messages) :]
    if left:
        output = ModelOutput.for_tool_call("mockllm", "bash", {"command": left[0]})
    else:
        output = ModelOutput.from_content("mockllm", "Done.")
    # Without this it would download a vocabulary and count tokens.
    output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
    return output


@scorer(metrics=[accuracy()])
def written():
    async def score(state, target):
        return Score(value=await sandbox().read_file("out.txt") == target.text)

    return score


@task
def trivial(folder: str, attempts: int):
    commands, expected = (Path(folder, name).read_text() for name in ("commands.txt", "expected.txt"))
    return Task(
        dataset=[Sample(input=commands, target=expected) for _ in range(attempts)],
        solver=[use_tools(bash()), generate()],
        scorer=written(),
        sandbox="local",
        model=get_model("mockllm/model", custom_outputs=reply),
    )
