import re
import shlex
from contextlib import nullcontext

from regscore_builder.cli import demo
from regscore_builder.runtime import cluster, workers
from support import run


def test_the_demo_finds_and_explains_the_planted_variant(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "start_workers", lambda count: nullcontext(workers.Workers()))
    monkeypatch.setattr(demo, "SIZE", 100_000)
    monkeypatch.setattr(demo, "TREES", 20)
    monkeypatch.chdir(tmp_path)
    text = run("demo", "my demo").stdout
    assert int(re.search(r"ranks (\d+) of", text)[1]) == 1
    assert "phastcons_100" in text
    report = (tmp_path / "my demo" / "patient.html").read_text()
    assert "planted" in report and "simulated" in report.lower()
    assert "Its inheritance is de_novo" in text
    assert report.count("<b>de novo</b>") == 1
    assert (tmp_path / "my demo" / "db" / "report" / "report.html").is_file()
    suggested = [shlex.split(line)[1:] for line in re.findall(r"(?m)^  regscore .*", text)]
    assert [arguments[0] for arguments in suggested][-1] == "serve"
    for arguments in suggested[:-1]:
        run(*arguments)
