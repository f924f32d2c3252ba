import pytest
from export_support import KINDS, SHORT_SPAN, export_here, make_database

from regscore_builder.export import spans


@pytest.fixture(autouse=True)
def short_spans(monkeypatch):
    monkeypatch.setattr(spans, "SPAN_LENGTH", SHORT_SPAN)


@pytest.fixture(scope="session")
def database(tmp_path_factory):
    return make_database(tmp_path_factory.mktemp("export") / "db")


@pytest.fixture(scope="session")
def exported(database, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spans, "SPAN_LENGTH", SHORT_SPAN)
        return export_here(database, *KINDS, to=tmp_path_factory.mktemp("exported"))
