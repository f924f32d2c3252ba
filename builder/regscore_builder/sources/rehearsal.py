"""`fetch --dry-run`: whether each URL answers, how large it is, and whether its start parses."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from regscore.errors import AssemblyError, InputError
from regscore.genome.assembly import assembly_of_length, ucsc_assembly
from regscore.genome.contigs import Contigs
from regscore.io.tables import CHROM, read_table
from regscore.io.urls import is_url, public_name
from regscore_builder.formats.bbi.layout import BIGWIG_MAGIC
from regscore_builder.formats.bbi.reading import read_container
from regscore_builder.formats.gene_models import read_gene_model
from regscore_builder.formats.sequences import read_sequences
from regscore_builder.formats.twobit import TWO_BIT_MAGIC
from regscore_builder.recipe import Recipe
from regscore_builder.runtime.work import Work
from regscore_builder.sources import downloads
from regscore_builder.sources.fetching import GENOME, find_index, mirrors_of
from regscore_builder.sources.files import File, expand_braces
from regscore_builder.sources.genome import read_cytobands, read_genome
from regscore_builder.sources.heads import HEAD_BYTES, Head
from regscore_builder.sources.liftover import USE_LIFTOVER, parse_chain
from regscore_builder.sources.rows import FILTERED, Rows, format_of
from regscore_builder.sources.transfers import Client, Failed
from regscore_builder.sources.uses import index_urls, uses_of

PARALLEL_REQUESTS = 8
NOTHING, HEADER_ONLY = "nothing", "header"
_LONGEST_CONTIG = (1 << 32) - 1
_FASTA_PACKING = 4  # gzip needs at least two bits a base


@dataclass
class Finding:
    url: str
    sources: list[str]
    size: int | None = None
    status: str = "failed"  # or "to download", "cached" or "read in parts"
    parsed: str = NOTHING
    work_bytes: int = 0  # an estimate of what its parsed form takes
    faults: dict[str, InputError] = field(default_factory=dict)  # of each source


def rehearse(recipe: Recipe, by_source: Mapping[str, list[str]], whole: bool) -> list[Finding]:
    """A finding for each URL. Nothing is written to the cache."""
    users = defaultdict(list)
    for name, locations in by_source.items():
        for url in dict.fromkeys(filter(is_url, locations)):
            users[url].append(name)
    findings = [Finding(url, names) for url, names in users.items()]
    client = Client(patient=False)
    client.map(_Rehearsal(recipe, client, whole).examine, findings, PARALLEL_REQUESTS)
    return findings


class _Rehearsal:
    def __init__(self, recipe: Recipe, client: Client, whole: bool) -> None:
        self.recipe = recipe
        self.client = client
        self.uses = uses_of(recipe)
        self.mirrors = mirrors_of(recipe)
        self.indexes = {} if whole else index_urls(recipe)

    def examine(self, found: Finding) -> None:
        try:
            head, found.status = self._head(found.url)
        except Failed as failure:
            fault = downloads.cannot_download(found.url, failure)
            found.faults = dict.fromkeys(found.sources, fault)
            return
        found.size = head.size
        for name in found.sources:
            with TemporaryDirectory(prefix="regscore-") as folder:
                file = File(Path(folder, "head"), head.name, "", Work(Path(folder)))
                try:
                    found.parsed, work_bytes = self._parser(name, found.url)(head, file)
                    found.work_bytes += work_bytes * (found.status != "read in parts")
                except InputError as error:
                    found.parsed, found.faults[name] = "refused", error
                except Failed as failure:
                    found.faults[name] = downloads.cannot_download(found.url, failure)

    def _head(self, url: str) -> tuple[Head, str]:
        name, path = public_name(url), downloads.cached_path(url)
        if path.exists():
            return Head(name, _read(path, 0), path.stat().st_size, partial(_read, path)), "cached"
        part = self.client.read([url, *self.mirrors.get(url, [])], 0, HEAD_BYTES)

        def read(start: int) -> bytes:
            return self.client.read([part.address], start, start + HEAD_BYTES).data

        head = Head(name, part.data, part.size, read if part.in_parts else None)
        index = find_index(self.client, self.indexes.get(url, []), self.mirrors)
        return head, "read in parts" if index else "to download"

    def _parser(self, name: str, url: str) -> Callable[[Head, File], tuple[str, int]]:
        """It returns what it parsed, and the bytes that the whole would take in the work folder."""
        genome = self.recipe.genome
        if name != GENOME:
            is_data = url in expand_braces(self.recipe.sources[name].path)
            return partial(self._source, name) if is_data else _chain
        if url in expand_braces(genome.fasta):
            return _sequences
        if url in expand_braces(genome.genes):
            return partial(_table, lambda file: len(read_gene_model(file)))
        return partial(_table, _sizes if url in expand_braces(genome.sizes) else _cytobands)

    def _source(self, name: str, head: Head, file: File) -> tuple[str, int]:
        source, unpacked = self.recipe.sources[name], 0
        parsed_size = head.size or 0  # about what its rows take once parsed and packed again
        if patterns := expand_braces(source.member):
            unpacked = head.unpacked().size or 0
            if not (member := head.first_member(patterns)):
                return NOTHING, unpacked + parsed_size
            head, file = member, File(file.path, member.name, "", file.work)
        if not (head.save_bbi if head.bbi_magic else head.save_text)(file.path):
            return NOTHING, unpacked + parsed_size * (not head.bbi_magic)
        format, rows = format_of(file, source), 0
        if head.bbi_magic and not source.liftover:
            self._check_assembly(read_container(file, head.bbi_magic).contigs, file)
        for use in self.uses[name]:
            role = "signal" if use.role == "score" else use.role
            if format == "bigWig" and role == "signal":
                read_container(file, BIGWIG_MAGIC)
                return HEADER_ONLY, unpacked
            reader = Rows(file, source, format, role, dict(use.fields))
            kept, rows = sum(map(len, reader)), reader.count
            if rows and not kept and not reader.dropped[FILTERED]:
                reasons = ", ".join(+reader.dropped)
                raise InputError(f"its first {rows:,} rows are all {reasons}", file.name)
        if not rows and head.is_whole:
            raise InputError("it has no rows", file.name)
        return f"{rows} rows" if rows else HEADER_ONLY, unpacked + parsed_size

    def _check_assembly(self, contigs: Contigs, file: File) -> None:
        wanted = ucsc_assembly(self.recipe.genome.assembly)
        found = set(map(assembly_of_length, contigs.names, contigs.lengths.tolist())) - {None}
        if found and wanted in ("hg19", "hg38") and wanted not in found:
            message = f"it seems to be on {found.pop()}, not {wanted}. {USE_LIFTOVER}"
            raise AssemblyError(message, file.name)


def _read(path: Path, start: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(HEAD_BYTES)


def _chain(head: Head, file: File) -> tuple[str, int]:
    text = head.unpacked()
    chains = text.data.count(b"chain ")
    if chains == 1 and not text.is_whole:
        return NOTHING, 0  # its first chain is longer than the head
    text.save_text(file.path, before=b"chain " if chains else b"")
    return f"{parse_chain(file)[2].shape[1]} blocks", 0


def _sequences(head: Head, file: File) -> tuple[str, int]:
    if head.data.startswith(TWO_BIT_MAGIC):
        return HEADER_ONLY, 4 * (head.size or 0)
    text = head.unpacked()
    file.path.write_bytes(text.data if text.is_whole else text.data.rstrip(b">"))
    bases = sum(len(item) for item in read_sequences(file) if isinstance(item, bytes))
    # A chromosome begins with a gap, which packs far better than the rest will.
    return f"{bases} bases", min(text.size or 0, _FASTA_PACKING * (head.size or 0))


def _table(count: Callable[[File], int], head: Head, file: File) -> tuple[str, int]:
    return f"{count(file)} rows" if head.save_text(file.path) else NOTHING, head.size or 0


def _sizes(file: File) -> int:
    return len(read_genome(file, [], None, file.work)[0])


def _cytobands(file: File) -> int:
    names = read_table(file.path, {"chrom": CHROM}, name=file.name)["chrom"].unique().to_list()
    return len(read_cytobands(file, Contigs(names, [_LONGEST_CONTIG] * len(names))))
