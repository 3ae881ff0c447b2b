"""Gives a model a tool that the client does not know of: takes its calls out of replies, and puts them back later."""

from prime_context.wire.hiding.base import Hider
from prime_context.wire.hiding.chat import ChatHider
from prime_context.wire.hiding.messages import MessagesHider
from prime_context.wire.hiding.responses import ResponsesHider

HIDERS: tuple[type[Hider], ...] = (ChatHider, ResponsesHider, MessagesHider)

__all__ = ["HIDERS", "Hider"]
