"""The keys of a task.toml that size its containers."""

from pydantic import Field

from harness.sandbox.spec import MIB, Limits
from prime_context.user_files import Strict

LEAST_MEMORY_MB, LEAST_DISK_MB, MOST_MB = 64, 16, 2**20


class Resources(Strict):
    memory_mb: int = Field(Limits.memory // MIB, ge=LEAST_MEMORY_MB, le=MOST_MB)
    disk_mb: int = Field(Limits.disk // MIB, ge=LEAST_DISK_MB, le=MOST_MB)

    @property
    def limits(self) -> Limits:
        return Limits(memory=self.memory_mb * MIB, disk=self.disk_mb * MIB)
