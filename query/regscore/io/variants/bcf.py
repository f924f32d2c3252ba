"""BCF to and from VCF text, by pysam's bcftools in a child process.

The child converts on another core, and a file that crashes htslib ends only the child.
"""

import subprocess
import sys
import tempfile
import threading
from collections.abc import Generator, Iterable
from contextlib import suppress
from typing import IO

from regscore.errors import InputError

MAGIC = b"BCF\x02"

_VIEW = """
import sys, pysam.bcftools
try:
    pysam.bcftools.view("--no-version", sys.argv[1], "-", catch_stdout=False)
except pysam.SamtoolsError as error:
    sys.exit(str(error).partition("stderr=")[2])
"""
_READ_BYTES = 1 << 20


def convert(
    parts: Iterable[bytes | memoryview], to_bcf: bool, name: str
) -> Generator[bytes, None, None]:
    """The converted stream. An error in making `parts` is raised here."""
    failures: list[BaseException] = []

    def feed(pipe: IO[bytes]) -> None:
        with suppress(BrokenPipeError), pipe:  # the child's own message says why it stopped
            try:
                for part in parts:
                    pipe.write(part)
            except BrokenPipeError:
                raise
            except BaseException as error:
                failures.append(error)

    # -P keeps the working folder, which may hold anything, off the child's import path.
    command = [sys.executable, "-P", "-c", _VIEW, "-Ob1" if to_bcf else "-Ov"]
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
        assert child.stdin and child.stdout
        feeder = threading.Thread(target=feed, args=[child.stdin], daemon=True)
        feeder.start()
        try:
            while data := child.stdout.read(_READ_BYTES):
                yield data
            child.wait()
        finally:
            child.kill()
            child.wait()
            child.stdout.close()
        feeder.join()
        if failures:
            raise failures[0]
        if child.returncode:
            log.seek(0)
            reason = " ".join(log.read().decode(errors="replace").split())[-300:]
            if to_bcf:
                raise InputError(f"cannot be written as BCF ({reason}); write VCF instead", name)
            raise InputError(f"the BCF is truncated or damaged ({reason}); copy it again", name)
