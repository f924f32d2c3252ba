"""A small genome, a score for it kept as a plain dictionary, and recipes that publish it."""

import random

import pysam

import regscore
from regscore_builder.pipeline import build
from regscore_builder.runtime.workers import Workers

HEADER = "## made up\n#Chrom\tPos\tRef\tAlt\tRawScore\tPHRED\n"
COMPLEMENT = str.maketrans("ACGT", "TGCA")


def random_genome(seed=0, **lengths):
    chance = random.Random(seed)
    return {name: "".join(chance.choices("ACGT", k=size)) for name, size in lengths.items()}


def write_fasta(path, genome):
    path.write_text("".join(f">{name}\n{bases}\n" for name, bases in genome.items()))


def snvs_of(genome):
    return [
        (name, pos, ref, alt)
        for name, bases in genome.items()
        for pos, ref in enumerate(bases, 1)
        for alt in "ACGT".replace(ref, "")
    ]


def random_scores(genome, seed=0):
    """The text of a score for most SNVs. Some ALTs have none, and so do runs of bases."""
    chance = random.Random(seed)
    return {
        snv: f"{chance.uniform(-5, 40):.{chance.choice([0, 1, 3])}f}"
        for snv in snvs_of(genome)
        if snv[1] % 200 < 180 and chance.random() < 0.9
    }


def cadd_rows(scores):
    return [
        f"{name.removeprefix('chr')}\t{pos}\t{ref}\t{alt}\t0.5\t{score}\n"
        for (name, pos, ref, alt), score in scores.items()
    ]


def write_indexed(path, text, **options):
    """With htslib's own index."""
    plain = path.with_suffix("")
    plain.write_text(text)
    options = {"seq_col": 0, "start_col": 1, "end_col": 1} | options
    pysam.tabix_index(str(plain), force=True, **options)


def write_recipe(folder, source, score='field = "PHRED"', more="", genome='fasta = "genome.fa"'):
    (folder / "recipe.toml").write_text(
        f'name = "theirs"\n[genome]\nassembly = "toy"\n{genome}\n'
        f'[sources.theirs]\n{source}\n[score]\nsource = "theirs"\n{score}\n{more}\n'
    )
    return folder / "recipe.toml"


def built(recipe, **options):
    options = {"export": False, "partition_size": 4096} | options
    build(recipe, recipe.with_name("db"), Workers(), **options)
    return regscore.open(recipe.with_name("db"))


def answers(database, snvs):
    """The score of each SNV that has one, and the status of each other."""
    found = database.lookup(*zip(*snvs, strict=True))
    return {
        snv: score if status == "scored" else status
        for snv, score, status in zip(snvs, found["score"], found["status"], strict=True)
    }


def scored(database, snvs):
    return {snv: got for snv, got in answers(database, snvs).items() if not isinstance(got, str)}


def as_numbers(scores):
    return {snv: float(text) for snv, text in scores.items()}
