"""Accuracy on public labels, as the tables of docs/training.md give it.

    python benchmarks/accuracy.py DATA OUTPUT [NAME...]

The figures do not depend on the machine or its load. It exits 1 if a target is missed.
"""

import gzip
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from harness import REGSCORE

# Columns that other trained models made, which leak labels, and the table's own bookkeeping.
NCBOOST_LEAKS = ["matching_index", "CADD_phred", "ReMM", "SpliceAI", "SpliceAI_max_pos"]
NCBOOST_SCORES = ["CADD", "NCBoost_chr_rank_percentile"]
# The columns of NCBoost 2's table that core-hg38 also has.
CORE_CONSERVATION = ["ZooVerPhyloP", "ZooPriPhyloP", "verPhyloP", "mamPhCons", "verPhCons"]
CORE_OTHERS = [
    *("transversion", "GC", "UTR3", "UTR5", "intronic", "upstream"),
    *("pLI", "loeuf", "zscore_mis", "ncRVIS", "ncGERP", "GDI", "RVIS_percentile"),
    *("slr_dnds", "gene_age"),
]
CLINVAR_RECIPE = """
name = "clinvar"
[genome]
assembly = "hg19"
sizes = "{data}/hg19/human.hg19.genome.gz"
cytobands = "{data}/hg19/hg19.cytoband.tsv.gz"
genes = "{data}/hg19/genes/refGene.txt.gz"
[sources]
islands = {{ path = "{data}/hg19/CpGIsland.hg19.bed.gz" }}
dnase = {{ path = "{data}/hg19/dnase/*.narrowPeak.gz" }}
hapmap = {{ path = "{data}/labels/hapmap3.hg19.tsv.gz", columns = {{ ref = "a1", alt = "a2" }} }}
[sources.clinvar]
path = "{data}/hg19/labels/clinvar_noncoding_pathogenic.txt.gz"
where = {{ Assembly = ["GRCh37"], Type = ["single nucleotide variant"] }}
[sources.clinvar.columns]
chrom = "Chromosome"
pos = "Start"
ref = "ReferenceAllele"
alt = "AlternateAllele"
[regions]
include = ["promoter"]
[features]
allele = {{ op = "allele" }}
island = {{ source = "islands", op = "overlap" }}
dnase = {{ source = "dnase", op = "max", field = "signalValue", missing = 0 }}
[training]
positives = "clinvar"
controls = "hapmap"
conflicts = "drop"
[model]
kind = "boosted"
"""

Metrics = dict[str, Any]


def runs(data: Path, output: Path) -> Iterator[tuple[str, list[object]]]:
    """Each run's name, and its arguments for `regscore train`."""
    table = data / "tables" / "ncboost2.tsv.gz"
    ncboost: list[object] = ["--table", table, "--folds", "partition", "--biotype", "region"]
    ncboost += ["--gene", "closest_gene_name", "--compare", ",".join(NCBOOST_SCORES)]
    whole = [*ncboost, "--drop", ",".join(NCBOOST_LEAKS)]
    yield "ncboost-boosted", [*whole, "--model", "boosted"]
    yield "ncboost-xgboost", [*whole, "--model", "xgboost"]
    yield "ncboost-forest", [*whole, "--trees", 300]
    with gzip.open(table, "rt") as file:
        titles = file.readline().split()
    lacking = [title for title in titles if title not in CORE_CONSERVATION + CORE_OTHERS]
    core = ["--drop", ",".join(lacking), "--monotone", ",".join(CORE_CONSERVATION)]
    yield "ncboost-core", [*ncboost, *core, "--model", "boosted"]

    remm = ["--table", data / "tables" / "remm.tsv.gz", "--label", "class", "--folds", "fold"]
    yield "remm-boosted", [*remm, "--model", "boosted"]
    yield "remm-forest", [*remm, "--trees", 150]

    (output / "clinvar.toml").write_text(CLINVAR_RECIPE.format(data=data), "utf-8")
    yield "clinvar", [output / "clinvar.toml"]
    for sampling in ("stratified", "balanced", "matched"):
        yield f"hg19-{sampling}", [data / "hg19" / "recipe.toml", "--sampling", sampling]


def misses_target(name: str, metrics: Metrics) -> bool:
    if name == "ncboost-boosted":
        return bool(metrics["roc_auc"] < 0.85 or metrics["average_precision"] < 0.54)
    if name == "clinvar":
        rivals = metrics["baselines"]["rivals"]
        return any(abs(rivals[f"{to}_distance"]["roc_auc"] - 0.5) > 0.1 for to in ("tss", "splice"))
    return False


def describe(metrics: Metrics) -> Iterator[str]:
    low, high = metrics["roc_auc_interval"]
    yield (
        f"{metrics['positives']:,} : {metrics['controls']:,}, ROC AUC {metrics['roc_auc']:.3f} "
        f"({low:.3f} to {high:.3f}), average precision {metrics['average_precision']:.3f}"
    )
    for comparison in filter(None, (metrics["baselines"], metrics["other_scores"])):
        for name, rival in comparison["rivals"].items():
            figures = f"{rival['roc_auc']:.3f} / {rival['average_precision']:.3f}"
            yield f"{name}: {figures} ({rival['verdict']})"
    if genes := metrics["same_gene"]:
        yield f"within {genes['genes']} genes: {genes['roc_auc']:.3f}"
    yield f"evidence: {', '.join(band['name'] for band in metrics['evidence']) or 'none'}"
    yield metrics["verdict"]


@click.command()
@click.argument("data", type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.argument("output", type=click.Path(path_type=Path))
@click.argument("names", nargs=-1)
def main(data: Path, output: Path, names: tuple[str, ...]) -> None:
    """Train on the public data in DATA: every run, or those whose names start with NAMES."""
    output.mkdir(parents=True, exist_ok=True)
    missed = False
    for name, arguments in runs(data, output):
        if not name.startswith(names or ""):
            continue
        folder = output / name.partition("-")[0]  # runs of one recipe share their parsed inputs
        command = [REGSCORE, "-q", "train", *arguments, "--workers", 1, "-o", folder]
        subprocess.run(list(map(str, command)), check=True)
        metrics = json.loads((folder / "metrics.json").read_bytes())
        missed |= misses_target(name, metrics)
        heading = f"{name}{' (target missed)' * misses_target(name, metrics)}"
        print(heading, *describe(metrics), sep="\n  ", flush=True)
    raise SystemExit(missed)


if __name__ == "__main__":
    main()
