import threading
from contextlib import ExitStack

import httpx
import pytest

import regscore
from linked_store import linked_store
from regscore.serve.app import listen, make_app, make_server


@pytest.fixture(scope="session")
def truth(tmp_path_factory):
    return linked_store(tmp_path_factory.mktemp("linked") / "db")


@pytest.fixture(scope="session")
def start_server():
    """Start the real server on a free loopback port, and return a client for it."""
    with ExitStack() as stack:

        def start(database):
            server = make_server(make_app(regscore.open(database)))
            listener = stack.enter_context(listen("127.0.0.1", 0))
            thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            return stack.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False))

        yield start
