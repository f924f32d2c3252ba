import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import regscore
import regscore_builder
from regscore_builder.runtime.work import Work

STAGES = [
    "sources.parsing",
    "features.annotator",
    "training.for_build",
    "pipeline.trained",
    "export",
]


@pytest.mark.parametrize("damage", [b"Value", b"valu", None])
def test_a_result_is_made_once_and_again_if_it_is_damaged(tmp_path, damage):
    work, made = Work(tmp_path), []

    def make(folder):
        made.append((folder / "file").write_bytes(b"value"))

    for _ in range(2):
        path = work.cached("kind", "key", make) / "file"
    assert len(made) == 1
    path.unlink() if damage is None else path.write_bytes(damage)
    assert not work.has("kind", "key")
    assert (work.cached("kind", "key", make) / "file").read_bytes() == b"value"


def test_a_change_of_code_changes_the_keys_of_the_stages_that_run_it(tmp_path):
    for package in regscore, regscore_builder:
        source = Path(package.__path__[0])
        shutil.copytree(
            source, tmp_path / source.name, ignore=shutil.ignore_patterns("__pycache__")
        )

    def keys():
        code = f"""from regscore_builder.runtime.work import key_of
for stage in {STAGES}: print(key_of("regscore_builder." + stage))"""
        return subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).split()

    before = keys()
    for file, stages in {
        "regscore/serve/api.py": [],
        "regscore_builder/export/templates/index.html": STAGES[4:],
        "regscore_builder/inference/kernel.py": STAGES[2:4],
        "regscore/genome/intervals.py": STAGES,
    }.items():
        with (tmp_path / file).open("a") as edited:
            edited.write("# changed\n")
        after = keys()
        assert [s for s, a, b in zip(STAGES, before, after, strict=True) if a != b] == stages, file
        before = after
