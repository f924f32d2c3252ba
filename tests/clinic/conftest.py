import pytest
from linked_store import linked_store


@pytest.fixture(scope="session")
def truth(tmp_path_factory):
    return linked_store(tmp_path_factory.mktemp("linked") / "db")
