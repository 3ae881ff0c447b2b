"""Gives every kind of bad input as one exception."""

import contextlib
from collections.abc import Iterator

from harness.errors import BadInput
from prime_context.user_files import FileError
from reports.data.folder import RunFolderError

BAD_INPUT = (BadInput, FileError, RunFolderError)


@contextlib.contextmanager
def as_bad_input() -> Iterator[None]:
    try:
        yield
    except BAD_INPUT as error:
        raise BadInput(" ".join(str(error).splitlines())) from None
