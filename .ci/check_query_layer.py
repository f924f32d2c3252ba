"""Use a demo's database from an environment that holds the query layer alone."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import regscore

MAX_MEGABYTES = 500
demo = Path(sys.argv[1])
db, patient = demo / "db", demo / "inputs" / "patient.vcf.gz"


def run(*arguments, fails=False):
    command = [Path(sys.executable).with_name("regscore"), *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert bool(done.returncode) == fails and "Traceback" not in done.stderr, done.stderr
    return done.stderr if fails else done.stdout


heavy = ["dask", "numba", "pyarrow", "pyBigWig", "regscore_builder", "sklearn", "xgboost"]
assert not list(filter(find_spec, heavy))
megabytes = int(subprocess.check_output(["du", "-sB1", sys.prefix]).split()[0]) / 1e6
assert megabytes < MAX_MEGABYTES, megabytes

assert "REGSCORE_STATUS=scored" in run("annotate", db, patient)
run("annotate", db, patient, "-o", demo / "annotated.bcf")
run("rank", db, patient, "-o", demo / "ranked.html")
run("query", db, "chr1:20001-30000")
run("info", db)
run("verify", db)
assert "pip install ." in run("build", fails=True)
assert "query[serve]" in run("serve", db, fails=True)

opened = regscore.open(db)
first = opened.region("chr1").isel(position=0)
allele = "chr1", first.pos.item(), first.ref.item(), first.ref.item() + "T"
looked_up = opened.lookup(*([value] for value in allele))
assert looked_up["score"].item() == opened.score(*allele).score
print(f"The query layer works alone, in {megabytes:.0f} MB")
