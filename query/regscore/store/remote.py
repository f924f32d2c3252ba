"""What web servers and object stores share: each read is a round trip, so many are made at once."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from regscore.store.files import Item, Result

REQUESTS_AT_ONCE = 32


class RemoteFiles:
    gap = 1 << 15

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        if len(items) < 2:
            yield from map(function, items)
            return
        # A pool for each call, since `function` may itself call `map` and wait for it.
        pool = ThreadPoolExecutor(REQUESTS_AT_ONCE)
        ahead: deque[Future[Result]] = deque()
        try:
            for item in items:
                ahead.append(pool.submit(function, item))
                if len(ahead) > 2 * REQUESTS_AT_ONCE:  # bounds the bytes that wait in memory
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
