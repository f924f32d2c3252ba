"""The rankings that pages are showing, so that sorting and saving need no second upload."""

import secrets
import threading

from regscore.rank import Ranking

IDLE_SECONDS = 15 * 60
MAX_RANKINGS = 32
MAX_BYTES = 1 << 30  # a whole genome without any filter takes a quarter of this


class Shelf:
    """Each is in memory only, under a key that nobody else can guess, and not for long.

    A page whose ranking is gone ranks its file again.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._held: dict[str, tuple[Ranking, threading.Timer]] = {}  # the longest unused is first

    def put(self, ranking: Ranking, key: str | None = None) -> str:
        key = key or secrets.token_urlsafe()
        timer = threading.Timer(IDLE_SECONDS, self.drop, [key])
        timer.daemon = True
        with self._lock:
            self._held[key] = ranking, timer
            timer.start()
            while len(self._held) > 1 and self._is_full():
                self.drop(next(iter(self._held)))
        return key

    def get(self, key: str) -> Ranking | None:
        with self._lock:
            if ranking := self.drop(key):
                self.put(ranking, key)
        return ranking

    def drop(self, key: str) -> Ranking | None:
        with self._lock:
            ranking, timer = self._held.pop(key, (None, None))
        if timer:
            timer.cancel()
        return ranking

    def _is_full(self) -> bool:
        tables = (
            table for ranking, _ in self._held.values() for table in ranking.tables().values()
        )
        return len(self._held) > MAX_RANKINGS or sum(t.estimated_size() for t in tables) > MAX_BYTES
