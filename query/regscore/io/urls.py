"""Locations that may be a path or a URL, and when a request is worth repeating."""

import re
import time

MAX_RETRY_WAIT = 300  # seconds; a server that asks for more is down, not busy


def is_url(location: str) -> bool:
    return bool(re.match(r"(?i)(https?|ftp)://", location))


def scheme_of(location: str) -> str | None:
    """The lower-case scheme of any URL, such as `s3`; None for a path."""
    match = re.match(r"(?i)([a-z][a-z0-9+.-]*)://", location)
    return match[1].lower() if match else None


def public_name(location: str) -> str:
    """A path without its folders, or a URL without its credentials and query."""
    if scheme_of(location):
        return re.sub(r"(?<=//)[^/]*@", "", re.split(r"[?#]", location)[0])
    return re.split(r"[/\\]", location.rstrip("/"))[-1]


def is_transient(status: int) -> bool:
    """Whether the same HTTP request may succeed later."""
    return status in (408, 429) or 500 <= status < 600


def retry_wait(retry_after: str | None, usual: float) -> float | None:
    """Seconds before the next attempt: `usual`, or more if a Retry-After header asks for more.

    None if it asks for more than MAX_RETRY_WAIT, since an earlier attempt would be unwelcome.
    """
    from email.utils import mktime_tz, parsedate_tz

    text, asked = (retry_after or "").strip(), 0.0
    if re.fullmatch(r"[0-9]+(\.[0-9]*)?", text):
        asked = float(text)
    elif (date := parsedate_tz(text)) and date[0] <= 9999:
        asked = mktime_tz(date) - time.time()
    return max(usual, asked) if asked <= MAX_RETRY_WAIT else None
