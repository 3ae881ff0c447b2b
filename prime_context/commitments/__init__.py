"""Remembers the user's unfinished requests, so that the main model need not keep a list."""

from prime_context.commitments.keeper import CommitmentHost, Keeper
from prime_context.commitments.ledger import BLOCK, ENTRY
from prime_context.commitments.settings import ObserverSettings

__all__ = ["BLOCK", "ENTRY", "CommitmentHost", "Keeper", "ObserverSettings"]
