from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("regscore.store.web.RETRY_WAITS", (0, 0, 0))


@pytest.fixture(scope="session")
def shared_data():
    """Public data that may lie beside the checkout. It is not part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public test data (../shared/data) is absent")
    return folder


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """The folder of a small simulated genome, with its recipe.toml. Do not change it."""
    from regscore_builder.simulate import simulate

    folder = tmp_path_factory.mktemp("simulated") / "inputs"
    simulate(folder, 200_000, seed=0, trees=30)
    return folder


@pytest.fixture(scope="session")
def built(simulated, tmp_path_factory):
    """The whole release of `simulated`, in several shards. Do not change it."""
    from regscore_builder.pipeline import build
    from regscore_builder.runtime.workers import Workers

    output = tmp_path_factory.mktemp("built") / "db"
    build(simulated / "recipe.toml", output, Workers(), partition_size=1 << 16)
    return output
