"""Judge a parsed source as a whole: refuse one that is empty, and say what was dropped."""

from collections import Counter
from collections.abc import Sequence

from regscore.errors import AssemblyError, InputError
from regscore.genome.contigs import Contigs
from regscore.io.placing import no_contig_matches
from regscore_builder.sources.parsing import Job, Tally
from regscore_builder.sources.rows import FILTERED

MAX_LOST_SHARE = 0.5


def lost_share(tallies: Sequence[Tally]) -> float | None:
    """What a liftover could not map; None without one."""
    lost, lifted = sum(tally.lost for tally in tallies), sum(tally.lifted for tally in tallies)
    return lost / (lost + lifted) if lost + lifted else None


def review(name: str, jobs: Sequence[Job], contigs: Contigs, whole_genome: bool) -> list[str]:
    """Notes on the files of one use of a source."""
    tallies, source = [job.tally() for job in jobs], jobs[0].source
    contigs = jobs[0].chain.old_contigs() if jobs[0].chain else contigs
    kept, lost = sum(tally.kept for tally in tallies), lost_share(tallies)
    dropped = sum((Counter(tally.dropped) for tally in tallies), Counter[str]())
    losses = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items())

    for job, tally in zip(jobs, tallies, strict=True):
        # One file of several may hold a single contig that the genome lacks.
        if tally.unknown_contigs and (not kept or (whole_genome and tally.unknown_contigs[1:])):
            message = no_contig_matches(tally.unknown_contigs, contigs)
            raise InputError(f"{message} (source '{name}')", job.file.name)
    if lost is not None and lost > MAX_LOST_SHARE:
        message = f"the liftover loses {lost:.0%} of source '{name}'. Is it the right chain?"
        raise AssemblyError(message, jobs[0].file.name)
    if not kept:
        reason = f" left ({losses})" if losses else ""
        advice = ". Check the spelling of its filters" if dropped[FILTERED] else ""
        raise InputError(f"source '{name}' has no rows{reason}{advice}", jobs[0].file.name)
    for field, _ in jobs[0].use.fields:
        if not any(field in tally.filled for tally in tallies):
            message = f"no row of source '{name}' has a value for '{field}'. Check the field's name"
            raise InputError(message, jobs[0].file.name)

    notes = [f"{name}: kept {kept:,} rows; dropped {losses}"] if dropped.keys() - {FILTERED} else []
    notes += [f"{name}: the liftover loses {lost:.2%}"] if lost is not None else []
    for field, allowed in source.where.items():
        matched = {value for tally in tallies for value in tally.matched.get(field, [])}
        notes += [f"{name}: no row has {field} = {v!r}" for v in allowed if v not in matched]
    empty = [job.file.name for job, t in zip(jobs, tallies, strict=True) if not t.kept + t.rows]
    return notes + [f"{name}: {file} has nothing on the genome's contigs" for file in empty]
