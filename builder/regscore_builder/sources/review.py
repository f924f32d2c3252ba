"""Judge a parsed source as a whole: refuse one that is empty, and say what was dropped."""

from collections.abc import Iterable, Mapping

from regscore.errors import AssemblyError, InputError
from regscore.genome.contigs import Contigs
from regscore.io.placing import OTHER_CONTIGS, no_contig_matches
from regscore_builder.recipe.sources import Source
from regscore_builder.sources.rows import FILTERED
from regscore_builder.sources.tally import Tally

MAX_LOST_SHARE = 0.5


def review(
    name: str,
    source: Source,
    fields: Iterable[str],
    tallies: Mapping[str, Tally],
    contigs: Contigs,
    whole_genome: bool,
) -> list[str]:
    """Notes on one use of a source, from each file's tally. `contigs` are the source's own."""
    total, first = sum(tallies.values(), Tally()), next(iter(tallies))
    named = {OTHER_CONTIGS: f" ({', '.join(total.other_contigs)})" * bool(total.other_contigs)}
    losses = ", ".join(f"{n:,} {why}{named.get(why, '')}" for why, n in total.dropped.items())

    for file, tally in tallies.items():
        unknown = [] if tally.on_genome else tally.other_contigs
        # One file of several may hold a single contig that the genome lacks.
        if unknown and (not total.kept or (whole_genome and unknown[1:])):
            raise InputError(f"{no_contig_matches(unknown, contigs)} (source '{name}')", file)
        for field, value in tally.near[:1]:
            raise InputError(
                f"'where' of source '{name}' would drop the rows with {field} = {value!r}, which "
                "differs from a value that it keeps only in spelling. Add it, or correct the file",
                file,
            )
    lost = total.lost_share
    check_loss(name, lost, first)
    if not total.kept:
        reason = f" left ({losses})" if losses else ""
        advice = ". Check the spelling of its filters" if FILTERED in total.dropped else ""
        raise InputError(f"source '{name}' has no rows{reason}{advice}", first)
    for field in fields:
        if field not in total.filled:
            message = f"no row of source '{name}' has a value for '{field}'. Check the field's name"
            raise InputError(message, first)

    notes = [f"{name}: kept {total.kept:,} rows; dropped {losses}"] if losses else []
    notes += [f"{name}: the liftover loses {lost:.2%}"] if lost is not None else []
    for field, allowed in source.where.items():
        unmet = [value for value in allowed if [field, value] not in total.matched]
        notes += [f"{name}: no row has {field} = {value!r}" for value in unmet]
    empty = [file for file, tally in tallies.items() if not tally.kept + tally.rows]
    return notes + [f"{name}: {file} has nothing on the genome's contigs" for file in empty]


def check_loss(name: str, lost: float | None, file: str) -> None:
    if lost is not None and lost > MAX_LOST_SHARE:
        message = f"the liftover loses {lost:.0%} of source '{name}'. Is it the right chain?"
        raise AssemblyError(message, file)
