"""A release's exports go on where they stopped, and end as an undisturbed run's do."""

import random
import shutil

import pytest
from export_support import contents, make_database

from regscore_builder.export import export_release
from regscore_builder.runtime.work import Work
from regscore_builder.runtime.workers import Workers


class Counting(Workers):
    """Runs tasks, and is interrupted after `limit` of them."""

    def __init__(self, limit=None):
        self.limit, self.done = limit, 0

    def _run(self, function, items):
        for result in super()._run(function, items):
            yield result
            self.done += 1
            if self.done == self.limit:
                raise KeyboardInterrupt


@pytest.fixture(params=["hg19", "sim1"], ids=["UCSC's genome", "with a 2bit"])
def releases(request, tmp_path):
    """A store, the files that it should end with, and the tasks that those take."""
    store = make_database(tmp_path / "db", assembly=request.param).path
    clean, workers = shutil.copytree(store, tmp_path / "clean"), Counting()
    export_release(clean, workers)
    return store, contents(clean), workers.done


def test_only_unfinished_parts_are_made_again(releases, tmp_path):
    folder, expected, tasks = releases
    assert tasks > 6
    for limit in 1, tasks // 2:
        with pytest.raises(KeyboardInterrupt):
            export_release(folder, Counting(limit), Work(tmp_path / "work"))
    workers = Counting()
    export_release(folder, workers, Work(tmp_path / "work"))
    assert workers.done == tasks - 1 - tasks // 2
    assert contents(folder) == expected


@pytest.mark.parametrize("seed", range(3))
def test_torn_and_damaged_parts_are_made_again(releases, tmp_path, seed):
    (folder, expected, tasks), chance = releases, random.Random(seed)
    with pytest.raises(KeyboardInterrupt):
        export_release(folder, Counting(tasks - 1), Work(tmp_path / "work"))
    for path in sorted(tmp_path.glob("work/exports/*/*")):
        data = path.read_bytes()
        at = chance.randrange(len(data))
        flipped = data[:at] + bytes([data[at] ^ 16]) + data[at + 1 :]
        zeroed, longer = data[:at].ljust(len(data), b"\0"), data + bytes(1 << 20)
        path.write_bytes(chance.choice([data, data[:at], flipped, zeroed, longer]))
    export_release(folder, Workers(), Work(tmp_path / "work"))
    assert contents(folder) == expected


def test_files_that_a_release_holds_are_never_written_to(releases, tmp_path):
    folder, expected, _ = releases
    second = shutil.copytree(folder, tmp_path / "second")
    export_release(folder, Workers(), Work(tmp_path / "work"))
    times = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    export_release(second, Workers(), Work(tmp_path / "work"))
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == times
    assert contents(second) == expected
