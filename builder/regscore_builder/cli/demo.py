import shlex
from pathlib import Path

import click

from regscore.cli.options import OUTPUT_FOLDER
from regscore_builder.cli import options

SIZE = 300_000
TREES = 100
MAX_FREQUENCY = 0.05
SHOWN = 5


@click.command()
@click.argument("folder", metavar="DIR", type=OUTPUT_FOLDER)
@options.workers
def command(folder: Path, worker_count: int | None) -> None:
    """Simulate a small genome, build its database, and rank a patient's variants."""
    import regscore
    from regscore.genes import resolve_genes
    from regscore.genes.names import read_gene_list
    from regscore.rank import Filters, rank_variants, read_pedigree
    from regscore.rank.write import write_ranking
    from regscore_builder.pipeline import build
    from regscore_builder.runtime.cluster import start_workers
    from regscore_builder.simulate import claim, simulate

    claim(folder)
    release, report = folder / "db", folder / "patient.html"
    with start_workers(worker_count) as workers:
        simulation = simulate(folder / "inputs", SIZE, trees=TREES, workers=workers)
        build(simulation.recipe, release, workers)
    db = regscore.open(release)
    panel = resolve_genes(db.store, read_gene_list(simulation.patient_genes))
    filters = Filters(frequency_field="AF", max_frequency=MAX_FREQUENCY)
    pedigree = read_pedigree(simulation.pedigree)
    ranking = rank_variants(db, simulation.family, panel, filters, pedigree=pedigree)
    write_ranking(ranking, report)

    planted = ranking.variants.filter(id="planted").row(0, named=True)
    explanation = db.explain(planted["chrom"], planted["pos"], planted["ref"], planted["alt"])
    contributions = explanation.as_dict()["contributions"]
    click.echo(
        f"\nIn this simulated patient, the planted variant {simulation.planted} in an enhancer of "
        f"{simulation.planted_gene}\nranks {planted['rank']} of {len(ranking.variants):,} "
        f"variants linked to the gene panel with a frequency up to {MAX_FREQUENCY:.0%}.\n"
        f"Its inheritance is {planted['inheritance']}: the father is {planted['father_genotype']}, "
        f"and the mother {planted['mother_genotype']}.\n"
        f"It scores {planted['score']:.4f}, above {planted['percentile']:.1f}% of the database. "
        "What raised its score most:"
    )
    for name in sorted(contributions, key=contributions.get, reverse=True)[:SHOWN]:
        click.echo(f"  {name:<24}{contributions[name]:+.3f}")

    paths = release, simulation.patient, simulation.family, simulation.pedigree
    database, patient, family, ped = (shlex.quote(str(path)) for path in paths)
    click.echo(
        f"\nOpen in a browser:\n"
        f"  {report}  the ranked variants, each with its explanation\n"
        f"  {release / 'report' / 'report.html'}  the model's validation\n"
        f"\nTry next:\n"
        f"  regscore info {database}\n"
        f"  regscore explain {database} {simulation.planted}\n"
        f"  regscore query {database} {planted['chrom']}:{planted['pos']}-{planted['pos'] + 9}\n"
        f"  regscore annotate {database} {patient} -o annotated.vcf.gz\n"
        f"  regscore rank {database} {family} --ped {ped} --inheritance de_novo\n"
        f"  regscore serve {database}"
    )
