"""Feed mutated files to a parser: `python tests/fuzz.py NAME --seconds 600`.

A target in tests/fuzzing/ gives `SEEDS`, which are valid, and `parse(data, folder)`, which may only
return or raise a RegscoreError. One with several readers returns them by name, to be called in
turn. The first input of each kind of failure is saved.
"""

import importlib
import itertools
import logging
import random
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from pathlib import Path

import click

from regscore.errors import RegscoreError

TARGETS = sorted(path.stem for path in Path(__file__).with_name("fuzzing").glob("[!_]*.py"))
TOKENS = [
    *b'. NA nan inf -1 0 1e+05 1e999 4294967296 99999999999999999999 # " , ; : = | < > * ['.split(),
    *[b"", b" ", b"\t", b"\n", b"\r", b"\r\n", b"\0", b"\xff\xff\xff\xff", b"\xef\xbb\xbf"],
    "é".encode(),
]


def mutate(data, seeds, chance):
    for _ in range(chance.choice([1, 1, 2, 3, 6])):
        start = chance.randrange(len(data) + 1)
        stop = start + chance.choice([0, 1, 1, 2, 4, 8, 40, len(data)])
        donor = chance.choice(seeds)
        borrowed = donor[chance.randrange(len(donor) + 1) :][: chance.randrange(60)]
        same_length = chance.randbytes(min(stop - start, 8))  # keeps a binary file's offsets
        patch = chance.choice([chance.choice(TOKENS), borrowed, same_length, data[start:stop] * 2])
        data = data[:start] + patch + data[stop:]
    return data


def accepted_by(target, data, folder):
    """Whether each of the target's readers takes the data."""

    def accepts(read):
        with suppress(RegscoreError):
            read()
            return True
        return False

    try:
        readers = target.parse(data, folder) or {"parse": lambda: None}
    except RegscoreError:
        return {}
    return {name: accepts(read) for name, read in readers.items()}


def fuzz(name, folder, seed=0):
    """Yield each input, and its failure (the kind and the exception) or None."""
    target = importlib.import_module(f"fuzzing.{name}")
    chance = random.Random(seed)
    mutants = (mutate(chance.choice(target.SEEDS), target.SEEDS, chance) for _ in itertools.count())
    for data in itertools.chain(target.SEEDS, mutants):
        failure = None
        try:
            accepted_by(target, data, folder)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # a Rust panic is not an Exception
            frames = traceback.extract_tb(error.__traceback__)
            ours = [frame for frame in frames if "regscore" in frame.filename] or frames
            failure = (f"{type(error).__name__} at {ours[-1].filename}:{ours[-1].lineno}", error)
        yield data, failure


@click.command()
@click.argument("name", type=click.Choice(TARGETS))
@click.option("--seconds", default=60, help="Seconds of CPU time.")
@click.option("--seed", default=0)
def main(name, seconds, seed):
    logging.disable()
    folder = Path(tempfile.mkdtemp(prefix=f"fuzz-{name}-"))
    (folder / "scratch").mkdir()
    kinds, count = set(), 0
    with suppress(KeyboardInterrupt):
        for data, failure in fuzz(name, folder / "scratch", seed):
            count += 1
            if failure and failure[0] not in kinds:
                kinds.add(failure[0])
                saved = folder / f"failure-{len(kinds)}"
                saved.write_bytes(data)
                print(f"{saved}: {failure[0]}: {str(failure[1])[:200]}", flush=True)
            if time.process_time() > seconds:
                break
    print(f"{name}: {count} inputs, {time.process_time():.0f} s, {len(kinds)} kinds of failure")
    sys.exit(bool(kinds))


if __name__ == "__main__":
    main()
