"""What a judge found."""

from typing import Literal

from pydantic import BaseModel


class CheckResult(BaseModel):
    name: str
    kind: Literal["main", "edge"]
    passed: bool
    detail: str


class Judgement(BaseModel):
    checks: list[CheckResult]
    started: bool
    """Whether the agent's program ran at all."""
    parsed: bool
    """Whether its output could be read."""

    def of_kind(self, kind: str) -> list[bool]:
        return [check.passed for check in self.checks if check.kind == kind]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    @property
    def progress(self) -> int:
        main = self.of_kind("main")
        if any(main):
            return 5 if self.passed else 4 if all(main) else 3
        return self.started + (self.started and self.parsed)
