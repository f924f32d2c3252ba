"""`regscore check`, and the tutorial that leads through it."""

import gzip
import re
import shlex
import shutil
from contextlib import nullcontext
from pathlib import Path

import pytest

import regscore
from regscore_builder.pipeline.check import review_recipe
from regscore_builder.recipe import load_recipe
from regscore_builder.runtime import cluster, workers
from regscore_builder.runtime.work import Work
from support import run, serving
from tiny import load, write_table


@pytest.fixture(autouse=True)
def in_process(monkeypatch):
    monkeypatch.setattr(cluster, "start_workers", lambda *_: nullcontext(workers.Workers()))


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_every_problem_is_listed_at_once(tmp_path, simulated):
    folder = shutil.copytree(simulated, tmp_path / "mine")
    text = run("init", "minimal").stdout.replace("phylop_100.bw", "absent.bw")
    text = text.replace('"distinct",', '"distinct", where = { gene = "NOBODY" },')
    text = text.replace('"labels/controls.vcf.gz"', '"labels/positives.vcf.gz"')
    (folder / "my.toml").write_text(text)
    (folder / "tracks/dnase2.bed.gz").write_bytes(
        gzip.compress(b"chr1\t1\t9\ta\t1\nchr1\t9\tx\ta\t1\n")
    )
    message = run("check", folder / "my.toml", fails=True).stderr
    for problem in (
        "absent.bw",
        "dnase2.bed.gz, line 2",
        "features.enhancer_targets",
        "both classes",
    ):
        assert problem in message


def test_files_that_are_not_fetched_are_listed_briefly(tmp_path, monkeypatch):
    monkeypatch.setenv("REGSCORE_CACHE", str(tmp_path / "cache"))
    with serving(tmp_path) as site:
        text = re.sub(r"\b(https?|ftp)://", f"{site.url}/", run("init", "finsurf-hg38").stdout)
        (tmp_path / "recipe.toml").write_text(text)
        lines = run("check", tmp_path / "recipe.toml", fails=True).stderr.splitlines()
    assert len(lines) == 11 and "regscore fetch" in lines[0]
    assert re.fullmatch(r"\.\.\. and the same for 4\d\d more", lines[-1])


def test_coverage_is_a_share_of_the_regions(tmp_path):
    def bed(name, *rows):
        return write_table(tmp_path / name, rows, header=None)

    sources = {
        "scored": bed("scored.bed", ("chr1", 10, 30), ("chr2", 0, 20)),
        "peaks": [bed("a.bed", ("chr1", 0, 15), ("chr1", 12, 16)), bed("b.bed", ("chr2", 16, 40))],
        "signal": bed("signal.bedGraph", ("chr2", 0, 4, 0)),
        "away": bed("away.bed", ("chr3", 0, 5)),
        "licensed": {"path": "absent.bed", "optional": True},
        "unused": "a.bed",
    }
    features = {name: {"op": "overlap", "source": name} for name in ("peaks", "away", "licensed")}
    features["signal"] = {"op": "value", "source": "signal"}
    recipe, *_ = load(tmp_path, sources, features, {"include": ["scored"]})
    result = run("check", recipe.path, fails=True)  # the recipe's model does not exist
    assert [line.split("\t") for line in result.stdout.splitlines()[1:]] == [
        ["scored", "intervals", "1", "2", "100"],
        ["peaks", "intervals", "2", "3", "25"],
        ["signal", "signal", "1", ".", "10"],
        ["away", "intervals", "1", "1", "0"],
        ["licensed", "intervals", "0", "0", "0"],
    ]
    assert re.findall(r"Warning: (.*'\w+'.*)", result.stderr) == [
        "nothing uses the source 'unused'",
        "the source 'away' covers none of the regions",
    ]


def test_the_estimate_is_near_the_build(tmp_path, simulated, built):
    recipe = load_recipe(simulated / "recipe.toml")
    estimate = review_recipe(recipe, Work(tmp_path), workers.Workers()).estimate
    assert estimate.positions == regscore.open(built).store.positions
    assert estimate.store_bytes == pytest.approx(size_of(built / "scores.zarr"), rel=0.25)
    assert estimate.export_bytes == pytest.approx(size_of(built / "downloads"), rel=0.5)


def test_the_tutorial_runs_as_written(tmp_path, monkeypatch, simulated):
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[3] / "docs" / "tutorial.md").read_text(encoding="utf-8")
    first, *commands = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines()
    assert first == "regscore simulate mine --size 200kb"  # which the fixture has done
    shutil.copytree(simulated, "mine")
    results = []
    for program, *arguments in map(shlex.split, commands):
        if program == "cp":
            (shutil.copytree if "-R" in arguments else shutil.copy)(*arguments[-2:])
        else:
            # One validation is enough: it takes longer than all the rest.
            quick = arguments[0] == "build" and Path("db").exists()
            results.append(run(*arguments, *["--no-report"] * quick))
    assert "No problem found" in results[1].stdout
    assert "Reading the sources" not in results[2].stderr  # the check has
    assert "Computed 2 of 5 features" in results[-2].stderr
    assert Path("before/report/report.html").exists() and Path("db/hub/hub.txt").exists()
    assert len(Path("region.tsv").read_text().splitlines()) > 1
