"""Locations that may be a path or a URL."""

import re


def is_url(location: str) -> bool:
    return bool(re.match(r"(?i)(https?|ftp)://", location))


def public_name(location: str) -> str:
    """A path without its folders, or a URL without its credentials and query."""
    if is_url(location):
        return re.sub(r"(?<=//)[^/]*@", "", re.split(r"[?#]", location)[0])
    return re.split(r"[/\\]", location.rstrip("/"))[-1]
