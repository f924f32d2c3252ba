"""Kill builds and damage databases at random: `python tests/faults.py --kills 100 --damages 100`.

Every fault must end in the clean run's result, or in an error that names the file.
"""

import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import click
import numpy as np
import psutil

import regscore
from regscore.errors import StoreError
from regscore.genome.contigs import contig_of, position_of
from regscore.store import Store
from regscore_builder.simulate import simulate
from regscore_builder.store.release import is_intact
from support import run

KILLS = ["driver", "worker", "everything", "ctrl-c", "terminate"]
DAMAGES = ["flip", "truncate", "delete", "foreign"]


def start_build(recipe, output, *options, **popen):
    command = [sys.executable, "-m", "regscore", "build", recipe, "-o", output, "--no-report"]
    return subprocess.Popen(
        list(map(str, [*command, "--partition-size", 1 << 14, *(options or ["--workers", 2])])),
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        **popen,
    )


def finish(build):
    """The messages of a build that must succeed."""
    messages = build.communicate(timeout=600)[1]
    assert build.returncode == 0, messages
    return messages


def contents(release):
    """The checksum of every file of an undamaged release."""
    assert is_intact(release)
    return (release / "SHA256SUMS").read_text()


def kill(build, how):
    """Strike a running build, and wait until none of its processes is left."""
    with suppress(psutil.NoSuchProcess, ProcessLookupError):
        if how == "worker":
            for child in psutil.Process(build.pid).children():
                if "spawn_main" in " ".join(child.cmdline()):
                    child.kill()
                    break
        elif how in ("driver", "terminate"):
            build.send_signal(signal.SIGKILL if how == "driver" else signal.SIGTERM)
        else:
            os.killpg(build.pid, signal.SIGKILL if how == "everything" else signal.SIGINT)
    return build.communicate(timeout=600)[1]  # orphans would hold this pipe open


def damage(path, how, other_build, chance):
    data = bytearray(path.read_bytes())
    path.unlink()  # it may be a hard link
    if how == "flip":
        data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
    elif how == "truncate":
        data = data[: chance.randrange(len(data))]
    elif how == "foreign":
        data = other_build.read_bytes()
    if how != "delete":
        path.write_bytes(data)


def answers(release):
    """What users get: a look-up at every 50th position, and every stored array."""
    store = Store(release)
    loci = store.regions().loci()[::50]
    chroms = np.array(store.contigs.names)[contig_of(loci)]
    refs = store["ref"].read()[::50].copy().view("S1").astype(str)
    alts = np.where(refs == "A", "G", "A")
    table = regscore.open(release).lookup(chroms, position_of(loci) + 1, refs, alts)
    arrays = [store[name].read() for name in store.manifest.arrays]
    return table.to_csv(), [a.tolist() if a.dtype.hasobject else a.tobytes() for a in arrays]


def random_damages(release, other, count, scratch, seed=0):
    """Damage one file of a copy at a time. Counts how each ended."""
    chance, outcomes, expected = random.Random(seed), Counter(), answers(release)
    copy = shutil.copytree(release, scratch / "damaged") / "scores.zarr"
    store, other = release / "scores.zarr", other / "scores.zarr"
    names = [
        name
        for name in ["manifest.json", *Store(release).manifest.files]
        if not name.endswith("zarr.json") and (other / name).exists()
        if (other / name).read_bytes() != (store / name).read_bytes()
    ]
    vital = [name for name in names if not name.startswith("features/")]
    for _ in range(count):
        name, how = chance.choice(chance.choice([names, vital])), chance.choice(DAMAGES)
        damage(copy / name, how, other / name, chance)
        # Another build's manifest makes every other file the foreign one.
        named = "" if (name, how) == ("manifest.json", "foreign") else name
        try:
            assert answers(copy) == expected, (name, how)
            outcomes[f"{how}: same answers"] += 1
        except StoreError as error:
            assert named in str(error), (name, how, error)
            outcomes[f"{how}: error"] += 1
        assert named in run("verify", copy, fails=True).output, (name, how)
        shutil.copyfile(store / name, copy / name)
    return outcomes


def random_kills(recipe, clean, previous, seconds, count, scratch, seed=0):
    """Rebuild over `previous`, killing at random moments until the build gets through."""
    chance, outcomes, output = random.Random(seed), Counter(), scratch / "killed"
    old, new = contents(previous), contents(clean)
    while outcomes.total() < count:
        for folder in scratch.glob("killed*"):
            shutil.rmtree(folder)
        shutil.copytree(previous, output)
        while contents(output) != new:
            build, how = start_build(recipe, output), chance.choice(KILLS)
            with suppress(subprocess.TimeoutExpired):
                build.wait(chance.uniform(0, seconds))
            if build.poll() is not None or outcomes.total() >= count:
                finish(build)
                continue
            messages = kill(build, how)
            assert how != "worker" or build.returncode == 0, messages
            assert contents(output) in (old, new), how
            outcomes[how] += 1
    return outcomes


@click.command()
@click.option("--kills", default=100)
@click.option("--damages", default=100)
@click.option("--seed", default=0)
def main(kills, damages, seed):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number, label in enumerate(["previous", "clean"]):
            recipe = folder / f"{label}-inputs" / "recipe.toml"
            simulate(recipe.parent, 100_000, seed=number, trees=20)
            began = time.monotonic()
            finish(start_build(recipe, folder / label))
        seconds = time.monotonic() - began
        clean, previous = folder / "clean", folder / "previous"
        print(dict(random_damages(clean, previous, damages, folder, seed)), flush=True)
        print(dict(random_kills(recipe, clean, previous, seconds, kills, folder, seed)))


if __name__ == "__main__":
    main()
