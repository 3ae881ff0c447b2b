"""Harbor's agent in speed.py: it runs each line of the instruction as a shell call, and asks no model."""

from harbor.agents.base import BaseAgent


class Lines(BaseAgent):
    @staticmethod
    def name():
        return "lines"

    def version(self):
        return "1"

    async def setup(self, environment):
        pass

    async def run(self, instruction, environment, context):
        for command in instruction.strip().splitlines():
            await environment.exec(command)
