"""`/threads`: the ledger as the user reads and corrects it."""

from prime_context.commitments.ledger import Ledger, Request, State, one_line
from prime_context.errors import BadInput

USAGE = "use /threads [all], /threads done|dismiss|reopen|drop ID, /threads edit ID TEXT or /threads reconcile"
STATES: dict[str, State] = {"done": "done", "dismiss": "cancelled", "reopen": "open", "drop": "dropped"}


def line(request: Request) -> str:
    return f"{request.id:>3}  {request.state:<10}  {request.text}"


def listing(ledger: Ledger, everything: bool) -> str:
    kept = [request for request in ledger.requests.values() if request.state != "dropped"]
    shown = kept if everything else ledger.pending
    closed = [f"{len(kept) - len(shown)} closed; /threads all shows them."] if len(kept) > len(shown) else []
    return "\n".join([*(map(line, shown) if shown else ["No request is pending."]), *closed])


def corrected(ledger: Ledger, words: list[str]) -> Request:
    match words:
        case ["edit", number, *text] if text:
            change = {"text": one_line(" ".join(text))}
        case [verb, number] if verb in STATES:
            change = {"state": STATES[verb]}
        case _:
            raise BadInput(USAGE)
    for request in ledger.requests.values():
        if str(request.id) == number:
            return request.model_copy(update=change | {"by": "user"})
    raise BadInput(f"there is no request {number}; /threads all lists them")
