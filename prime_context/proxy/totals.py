"""What a proxy has done since it started."""

from dataclasses import dataclass, field

from prime_context.wire.records import Usage


@dataclass
class Totals:
    requests: int = 0
    """Those for a model's reply."""
    untouched: int = 0
    conversations: set[str] = field(default_factory=set)
    received: int = 0
    """Bytes in the bodies of the requests that the engine took on."""
    sent: int = 0
    """Bytes sent on for them, in every round."""
    recoveries: int = 0
    hidden_rounds: int = 0
    usages: list[Usage | None] = field(default_factory=list)
    """One for each of their rounds."""

    def lines(self) -> list[str]:
        if not self.requests:
            return ["no model request came through the proxy"]
        lines = [
            f"{_count(self.requests, 'request')} in {_count(len(self.conversations), 'conversation')}"
            + (f"; {self.untouched} passed through unchanged" if self.untouched else "")
        ]
        if self.received:
            change = f"{abs(self.sent / self.received - 1):.1%} {'saved' if self.sent <= self.received else 'more'}"
            lines.append(
                f"sent {self.sent:,} bytes in place of {self.received:,} ({change}), "
                f"with {_count(self.recoveries, 'recovery call')} and {_count(self.hidden_rounds, 'extra round')}"
            )
        if known := list(filter(None, self.usages)):
            fresh, read, written, output = (
                sum(getattr(usage, bucket) for usage in known)
                for bucket in ("input", "cache_read", "cache_write", "output")
            )
            unknown = len(self.usages) - len(known)
            lines.append(
                f"the provider counted {fresh:,} input, {read:,} cache read, {written:,} cache write and {output:,} "
                "output tokens for those" + (f", and gave no count for {_count(unknown, 'round')}" if unknown else "")
            )
        return lines


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
