"""`db.lookup` of frames, and the examples of the Python reference."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import regscore
from naive_rule import random_world
from regscore import AssemblyError, InputError
from regscore.database import Database


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    return random_world(6).write(tmp_path_factory.mktemp("frames") / "db")


@pytest.fixture
def db(world):
    return regscore.open(world.path)


@pytest.fixture
def study(world):
    """Shuffled and filtered, with each row's right score in `truth`."""
    rows = [
        (int(chrom[3:]), pos, "A", "G", world.codes[chrom, pos][0] / 10_000)
        for chrom, pos in world.codes
        if chrom != "chrM" and world.stored(chrom, pos) == "A"
    ]
    frame = pd.DataFrame(rows, columns=["CHR", "BP", "REF", "ALT", "truth"])
    return frame.sample(frac=0.5, random_state=0)


def test_a_filtered_frame_gets_its_own_scores(db, study):
    for found in db.lookup(study), db.lookup(study.CHR, study.BP, study.REF, study.ALT.tolist()):
        assert found.index.equals(study.index)
        assert study.assign(score=found.score).eval("score == truth").all()


def test_series_of_different_frames_are_refused(db, study):
    with pytest.raises(InputError, match="different pandas indexes"):
        db.lookup(study.CHR, study.BP.sort_index(), study.REF, study.ALT)


def test_polars_gives_polars(db, study):
    found = db.lookup(pl.DataFrame(study.to_dict("list")))
    assert isinstance(found, pl.DataFrame) and found["score"].to_list() == study.truth.tolist()
    assert found.columns == list(db.lookup(study).columns)


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.astype({"CHR": float, "BP": float}),
        lambda frame: frame.astype({"CHR": "category", "BP": "Int64", "REF": "category"}),
        lambda frame: frame.astype({"CHR": float}).astype({"CHR": object}),
        lambda frame: frame.astype(str),
        lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
        lambda frame: frame.set_index(["CHR", "BP"]),
        lambda frame: frame.rename_axis("position"),
        lambda frame: frame.set_axis([0] * len(frame)),
        lambda frame: frame.iloc[:, ::-1].assign(day=pd.Timestamp(0), notes=[{}] * len(frame)),
        lambda frame: pd.DataFrame(
            {"SNP": frame.CHR.astype(str) + ":" + frame.BP.astype(str) + ":A:G"}
        ),
    ],
)
def test_frames_as_people_have_them(db, study, change):
    frame = change(study)
    found = db.lookup(frame)
    assert found.score.tolist() == study.truth.tolist() and found.index.equals(frame.index)
    assert set(found.chrom) == {"1", "2"}


def test_a_row_without_coordinates_gets_a_status(db, study):
    frame = study.head(4).astype({"CHR": float, "BP": float})
    frame.iloc[0, 0] = frame.iloc[1, 1] = np.nan
    for found in db.lookup(frame), db.lookup(frame.CHR, frame.BP, frame.REF, frame.ALT):
        assert found.status.tolist() == ["no_position"] * 2 + ["scored"] * 2
    assert db.score(*frame.iloc[2, :4]).score == frame.truth.iloc[2]


def test_alleles_in_either_order(db, study):
    flipped = np.arange(len(study)) % 2 == 0
    mixed = study.assign(REF=np.where(flipped, "G", "A"), ALT=np.where(flipped, "A", "G"))
    with pytest.raises(AssemblyError, match=r"any.order"):
        db.lookup(mixed)
    named = mixed.rename(columns={"REF": "effect_allele", "ALT": "other_allele"})
    for found in db.lookup(mixed, any_order=True), db.lookup(named):
        assert found.score.tolist() == study.truth.tolist()
        assert set(found.ref + found.alt + found.reference_allele) == {"AGA"}
    far = db.lookup(["chrEmpty"], [5], ["A"], ["G"], any_order=True)
    assert far.reference_allele.tolist() == [""]
    with pytest.raises(AssemblyError):
        db.lookup(mixed.assign(BP=mixed.BP + 1), any_order=True)


def test_columns_are_found_by_name_or_refused(db, study):
    odd = study.rename(columns={"BP": "where"})
    assert db.lookup(odd, columns={"pos": "where"}).score.tolist() == study.truth.tolist()
    assert db.lookup(study.head(0)).dtypes.equals(db.lookup(study).dtypes)
    mistakes = {
        "where": lambda: db.lookup(odd),
        "two columns named 'BP'": lambda: db.lookup(pd.concat([study, study.BP], axis=1)),
        "one frame, or": lambda: db.lookup(study, study.BP),
        "or the columns": lambda: db.lookup(["chr1:1:A:G"]),
        "collect": lambda: db.lookup(pl.LazyFrame({"a": [1]})),
        "32-bit": lambda: db.lookup(["9"], np.float32([2e7]), ["A"], ["G"]),
        "'BP' holds 32-bit": lambda: db.lookup(study.assign(BP=np.float32(2e7))),
        "no features": lambda: db.lookup(study, features=True),
    }
    for message, call in mistakes.items():
        with pytest.raises(InputError, match=message):
            call()


def test_region_pools_a_list_and_names_a_mistake(db, tmp_path):
    (tmp_path / "a.bed").write_text("chr2\t150\t300\n")
    assert db.region(["chr2:101-200", tmp_path / "a.bed"]).identical(db.region("chr2:101-300"))
    assert db.region([]).sizes == {"position": 0}
    for wrong in ["chr1", 1, 100], None, [("chr1", 1, 100)], pd.DataFrame({"chr1": [1]}):
        with pytest.raises(InputError):
            db.region(wrong)


def test_the_examples_of_the_python_reference_run(built, tmp_path, monkeypatch):
    page = (Path(__file__).parents[3] / "docs/python.md").read_text()
    (tmp_path / "demo").mkdir()
    (tmp_path / "demo/db").symlink_to(built)
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
    assert names["answer"].status == "scored" and names["study"]["score"].notna().all()
    summary = names["db"].summarize(list(names["means"]))
    assert list(names["means"].values()) == pytest.approx(summary["mean"].tolist())
    for call in (name for name in vars(Database) if not name.startswith("_")):
        assert f"db.{call}(" in page
