import time
from email.utils import formatdate

import pytest

from regscore.io.urls import is_transient, retry_wait


@pytest.mark.parametrize(
    ("header", "wait"),
    [
        (None, 2),
        ("0", 2),
        (" 7 ", 7),
        ("300", 300),
        ("301", None),
        ("9" * 5000, None),
        ("-5", 2),
        ("soon", 2),
        ("Sun, 06 Nov 1994 08:49:37 GMT", 2),
        ("Sun, 06 Nov 99999 08:49:37 GMT", 2),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_wait_is_the_longer_of_ours_and_the_servers(header, wait):
    assert retry_wait(header, 2) == wait


def test_retry_after_may_be_a_date():
    assert 58 < retry_wait(formatdate(time.time() + 60, usegmt=True), 2) <= 60


def test_only_a_busy_or_failing_server_is_asked_again():
    statuses = [200, 403, 404, 408, 416, 429, 500, 503]
    assert list(filter(is_transient, statuses)) == [408, 429, 500, 503]
