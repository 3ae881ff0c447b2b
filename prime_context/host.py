"""`python -m prime_context.host`: serves one pi session on standard input and output. Installed extensions run it."""

import asyncio
import os
import sys

from prime_context.pi.bridge import LINE_LIMIT, serve


async def main() -> None:
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(LINE_LIMIT)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin)
    idle = asyncio.StreamReaderProtocol(asyncio.StreamReader())
    transport, protocol = await loop.connect_write_pipe(lambda: idle, sys.stdout)
    await serve(reader, asyncio.StreamWriter(transport, protocol, None, loop))
    # A thread that is still at work must not outlive the host. The archive is safe against any stop.
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(main())
