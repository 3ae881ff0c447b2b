"""An attempt as a trajectory in Harbor's Agent Trajectory Interchange Format, version 1.8."""

from collections.abc import Sequence
from typing import Any

from reports.data.schema import AttemptRow, CallRow, RunInfo
from reports.data.turns import Turn

Json = dict[str, Any]


def trajectory(info: RunInfo, attempt: AttemptRow, turns: Sequence[Turn]) -> Json:
    arm, model = info.arm(attempt.arm), info.model_of(attempt.arm)
    totals = {f"total_{name}" if name != "extra" else name: value for name, value in _metrics([attempt]).items()}
    document = {
        "schema_version": "ATIF-v1.8",
        "session_id": f"{info.started:%Y%m%dT%H%M%S}.{attempt.task}.{attempt.arm}.{attempt.repeat}.{attempt.attempt}",
        "agent": {"name": f"pcbench/{arm.name}", "version": arm.version, "model_name": model.name},
        "steps": [{"step_id": number, **_step(turn)} for number, turn in enumerate(turns, 1)],
        "final_metrics": {**totals, "total_steps": len(turns)},
        "extra": attempt.model_dump(include={"task", "repeat", "attempt", "outcome", "cost_basis", "error"}),
    }
    if model.kind != "live":
        document["notes"] = f"A {model.kind} run: no live model ran, and tokens and costs are simulated."
    return document


def _step(turn: Turn) -> Json:
    if turn.speaker == "user":
        return {"source": "user", "message": turn.text}
    step = {"source": "agent", "message": turn.text, "llm_call_count": len(turn.calls), "metrics": _metrics(turn.calls)}
    if turn.speaker == "compaction":
        step["extra"] = {"purpose": "compaction"}
    if turn.uses:
        step["tool_calls"] = [
            {"tool_call_id": use.id, "function_name": use.tool, "arguments": use.arguments} for use in turn.uses
        ]
        results = [
            {"source_call_id": use.id, "content": use.printed}
            | ({"extra": {"shown_to_model": use.first_sent}} if use.first_sent not in (None, use.printed) else {})
            for use in turn.uses
            if use.printed is not None
        ]
        step["observation"] = {"results": results}
    return step


def _metrics(rows: Sequence[AttemptRow | CallRow]) -> Json:
    """ATIF's prompt tokens include the cached ones. Whatever is unknown is left out."""

    def total(*names: str) -> Any:
        values = [getattr(row, name) for row in rows for name in names]
        return None if None in values or not values else sum(values)

    metrics = {
        "prompt_tokens": total("input_tokens", "cache_read_tokens", "cache_write_tokens"),
        "completion_tokens": total("output_tokens"),
        "cached_tokens": total("cache_read_tokens"),
        "cost_usd": total("cost_usd"),
        "extra": {"cache_creation_input_tokens": total("cache_write_tokens")},
    }
    return {name: value for name, value in metrics.items() if value is not None}
