"""When a placeholder stands for a result's images."""

from dataclasses import replace

from prime_context.archive.journal import Observation
from prime_context.views.line_index import LineIndex
from prime_context.wire.records import ToolResult


def with_images(
    observation: Observation, result: ToolResult, line_index: LineIndex, place: int, answered: bool
) -> Observation:
    """Images are shown until the prefix is rebuilt, and not at all if the request shows them already."""
    if not result.images:
        return observation
    what = "image" if len(result.images) == 1 else f"{len(result.images)} images"
    if answered:
        return replace(observation, image_note=f"[{what} omitted; to see again, inspect {observation.id}]")
    if original := line_index.same_images(result.images):
        note = f"[{observation.id}: {what} unchanged from {original.name(place)}]"
        return replace(observation, image_note=note, sources=(*observation.sources, original.source(place)))
    return replace(observation, place=place)
