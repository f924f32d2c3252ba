"""Request bodies, read by a worker thread as they arrive. They never touch the disk."""

import asyncio
from collections.abc import Callable, Iterator
from typing import IO, TypeVar

import anyio
from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from regscore.errors import LimitError
from regscore.io.streams import stream_of

Result = TypeVar("Result")

STALL_SECONDS = 60
_PIECE_BYTES = 1 << 20


async def with_body(
    request: Request,
    limit: int,
    work: Callable[[IO[bytes]], Result],
    long_jobs: anyio.CapacityLimiter,
    is_quick: bool = False,
) -> Result:
    """Run `work` on the body, off the event loop.

    Only a thread of `long_jobs` ever waits for a body, so stalled ones cannot block look-ups. Work
    that `is_quick` needs none of those threads, if its body is short.
    """
    too_large = LimitError(f"the request is over this route's limit of {limit:,} bytes")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    loop, arriving = asyncio.get_running_loop(), request.stream()

    async def next_piece() -> bytes:
        # Readers look at the first bytes to tell gzip from text, so those must come together.
        piece = bytearray()
        try:
            while len(piece) < _PIECE_BYTES:
                if not (chunk := await asyncio.wait_for(anext(arriving, b""), STALL_SECONDS)):
                    break
                piece += chunk
        except (TimeoutError, ClientDisconnect):
            raise HTTPException(408, "the upload stopped before its end") from None
        return bytes(piece)

    def pieces(piece: bytes) -> Iterator[bytes]:
        size = 0
        while piece:
            if (size := size + len(piece)) > limit:
                raise too_large
            yield piece
            piece = asyncio.run_coroutine_threadsafe(next_piece(), loop).result()

    first = await next_piece()
    limiter = None if is_quick and len(first) < _PIECE_BYTES else long_jobs
    return await anyio.to_thread.run_sync(work, stream_of(pieces(first)), limiter=limiter)
