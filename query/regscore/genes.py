"""Match gene names as people write them to a database's genes, and find where those lie."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from regscore.contigs import contig_of, to_loci
from regscore.elements import elements_in
from regscore.errors import InputError
from regscore.intervals import Intervals
from regscore.store import Store
from regscore.tables import Column, read_names, read_table
from regscore.tables.streams import Source, name_of

# The headers of HGNC's complete set, then those of its custom downloads.
_HGNC_COLUMNS = {
    "symbol": Column(names=("symbol", "approved_symbol")),
    "hgnc": Column(names=("hgnc_id",), optional=True),
    "ensembl": Column(names=("ensembl_gene_id",), optional=True),
    "previous": Column(names=("prev_symbol", "previous_symbols", "previous_symbol"), optional=True),
    "alias": Column(names=("alias_symbol", "alias_symbols", "synonyms"), optional=True),
}
_ENSEMBL_VERSION = re.compile(r"(ENS[A-Z]*G\d+)\.\w+")
_NAMES_IN_A_MESSAGE = 20


@dataclass
class Panel:
    """A gene list in the database's own names, with all that could not be matched."""

    genes: list[str] = field(default_factory=list)
    renamed: dict[str, list[str]] = field(default_factory=dict)
    unknown: list[str] = field(default_factory=list)
    ambiguous: dict[str, list[str]] = field(default_factory=dict)
    unlinked: list[str] = field(default_factory=list)

    def remarks(self) -> list[tuple[str, list[str]]]:
        """What a reader of the results must be told: a label and its names."""
        remarks = {
            "Unknown to the database": self.unknown,
            "Ambiguous, so left out": [
                f"{name} ({' or '.join(genes)})" for name, genes in self.ambiguous.items()
            ],
            "No linked element": self.unlinked,
            "Found under another name": [
                f"{name} ({' and '.join(genes)})" for name, genes in self.renamed.items()
            ],
        }
        return [(label, names) for label, names in remarks.items() if names]

    def messages(self) -> list[str]:
        """The remarks as lines of moderate length."""
        return [
            f"{label} ({len(names):,}): {', '.join(names[:_NAMES_IN_A_MESSAGE])}"
            + ", ..." * (len(names) > _NAMES_IN_A_MESSAGE)
            for label, names in self.remarks()
        ]


def read_gene_list(source: Source, name: str | None = None) -> list[str]:
    """The names in a list or a table's gene column. An empty list is refused."""
    names = read_names(source, name)
    if not names:
        raise InputError("there are no gene names here; give one a line", name_of(source, name))
    return names


def _key(name: str) -> str:
    """What all spellings of a name share: no letter case, and no version on an Ensembl id."""
    versioned = _ENSEMBL_VERSION.fullmatch(name.upper())
    return versioned[1] if versioned else name.upper()


class _Hgnc:
    """Which approved genes a name may mean, and the names that are each gene's alone."""

    def __init__(self, path: Path | None) -> None:
        self._tiers: list[dict[str, set[str]]] = [defaultdict(set) for _ in range(3)]
        self._names: dict[str, set[str]] = defaultdict(set)
        if path is None:
            return
        current, former, aliases = self._tiers
        table = read_table(path, _HGNC_COLUMNS).select(*_HGNC_COLUMNS).fill_null("")
        if table.is_empty():
            raise InputError("there are no genes here; download HGNC's table again", path)
        for symbol, hgnc, ensembl, previous, alias in table.iter_rows():
            if symbol.endswith("~withdrawn"):
                continue
            own = f"{symbol}|{hgnc}|{ensembl}"
            for tier, names in ((current, own), (former, previous), (aliases, alias)):
                for key in map(_key, re.findall(r"[^\s,|]+", names)):
                    tier[key].add(symbol)
                    if tier is not aliases:
                        self._names[symbol].add(key)

    def meanings(self, key: str) -> set[str]:
        """Ids and approved symbols win over previous symbols, and those over aliases."""
        return next((tier[key] for tier in self._tiers if key in tier), set())

    def keys(self, symbol: str) -> set[str]:
        return {key for key in self._names[symbol] if self.meanings(key) == {symbol}}


class GeneIndex:
    """The names in a database's gene model and links. Only whole names match."""

    def __init__(self, store: Store, hgnc: Path | None = None) -> None:
        self._database = store.about.name
        self._hgnc = _Hgnc(hgnc)
        self._linked = set(_element_genes(store).unique().str.split("|").explode().unique()) - {""}
        model = store.genes()
        self._modelled = set(model.get("name", []))
        self._spellings: dict[str, set[str]] = defaultdict(set)
        for name in self._linked | self._modelled:
            self._spellings[_key(name)].add(name)
        # A source of links may name genes by id, where the gene model has symbols.
        self._by_id: dict[str, set[str]] = defaultdict(set)
        self._ids: dict[str, set[str]] = defaultdict(set)
        for name, identifier in zip(model.get("name", []), model.get("id", []), strict=True):
            if identifier:
                self._by_id[_key(identifier)].add(name)
                self._ids[name].add(_key(identifier))

    def resolve(self, names: Iterable[str]) -> Panel:
        if not self._spellings:
            raise InputError(
                f"{self._database} holds no genes: it was imported, or built without a gene model "
                "and links. Select by position instead"
            )
        panel = Panel()
        for name in dict.fromkeys(names):
            candidates = self._candidates(name)
            if len(candidates) > 1:
                panel.ambiguous[name] = sorted(candidates)
                continue
            genes = sorted(set().union(*candidates.values()))
            panel.genes += genes
            if not genes:
                panel.unknown.append(name)
                continue
            if self._linked.isdisjoint(genes):
                panel.unlinked.append(name)
            if any(_key(gene) != _key(name) for gene in genes):
                panel.renamed[name] = genes
        panel.genes = sorted(set(panel.genes))
        return panel

    def _candidates(self, name: str) -> dict[str, set[str]]:
        """Each gene that a name may mean, with all of the database's names for it."""
        key = _key(name)
        twins = self._spellings.get(key, set()) & self._modelled
        if len(twins) > 1:  # in flies, b and B are two genes
            return {twin: {twin} for twin in ({name} & twins or twins)}
        found = self._named({key})
        symbols = self._hgnc.meanings(key)
        # The database's own name for a gene outranks another gene's alias.
        if found and not (len(symbols) == 1 and key in self._hgnc.keys(*symbols)):
            return {name: found}
        return {symbol: self._named(self._hgnc.keys(symbol)) for symbol in symbols}

    def _named(self, keys: set[str]) -> set[str]:
        names = {name for key in keys for name in self._by_id.get(key, ())}
        names |= {name for key in keys for name in self._spellings.get(key, ())}
        others = {key for name in names for key in (_key(name), *self._ids.get(name, ()))}
        return names.union(*(self._spellings.get(key, ()) for key in others))


def resolve_genes(store: Store, names: Iterable[str], hgnc: Path | None = None) -> Panel:
    return GeneIndex(store, hgnc).resolve(names)


def _element_genes(store: Store) -> pl.Series:
    genes = store["elements/genes"].read().tolist() if "element" in store else []
    return pl.Series(genes, dtype=pl.String)


def gene_bodies(store: Store, genes: Iterable[str]) -> tuple[list[str], Intervals]:
    """The name and span of each locus of these genes. Spans may overlap, in any order."""
    model = store.genes()
    if not model:
        return [], Intervals.at([])
    wanted = set(genes)
    rows = np.flatnonzero([name in wanted for name in model["name"]])
    starts, ends = (to_loci(model["contig"][rows], model[edge][rows]) for edge in ("start", "end"))
    return model["name"][rows].tolist(), Intervals(starts, ends)


def linked_elements(store: Store, genes: Iterable[str]) -> Intervals:
    """The scored bases that are linked to any of these genes."""
    fenced = "|" + _element_genes(store) + "|"  # so that APP is not found in APPL1
    rows = np.flatnonzero(fenced.str.contains_any([f"|{gene}|" for gene in genes]).to_numpy())
    if not len(rows):
        return Intervals.at([])
    bounds = Intervals(store["elements/start"].take(rows), store["elements/end"].take(rows))
    elements, found = elements_in(store, bounds.merged())
    linked = np.isin(found, rows)
    return Intervals(elements.starts[linked], elements.ends[linked]).merged()


def gene_regions(store: Store, genes: list[str], flank: int = 0) -> Intervals:
    """The genes' bodies with a flank on each side, and every element linked to them."""
    _, bodies = gene_bodies(store, genes)
    contig = contig_of(bodies.starts)
    starts = np.maximum(bodies.starts - flank, to_loci(contig, 0))
    ends = np.minimum(bodies.ends + flank, to_loci(contig, store.contigs.lengths[contig]))
    return Intervals.union([Intervals(starts, ends), linked_elements(store, genes)])


def regions_of_genes(
    store: Store, names: Iterable[str], hgnc: Path | None = None, flank: int = 0
) -> Intervals:
    """`gene_regions` of names as typed. A name that matches no gene, or several, is refused."""
    panel = resolve_genes(store, names, hgnc)
    if faults := Panel(unknown=panel.unknown, ambiguous=panel.ambiguous).messages():
        raise InputError(
            f"some genes cannot be placed in {store.about.name}. {'. '.join(faults)}. "
            "Use the gene model's symbols or ids"
        )
    return gene_regions(store, panel.genes, flank)
