"""Match gene names as people write them to a database's genes."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from regscore.errors import InputError
from regscore.genes.elements import element_genes
from regscore.genes.hgnc import Hgnc, name_key
from regscore.genome.assembly import assembly_of
from regscore.io.streams import PathOrStream, name_of
from regscore.io.tables.lists import RATINGS, GeneList, read_names
from regscore.store import Store

_NAMES_IN_A_MESSAGE = 20


@dataclass(frozen=True)
class PanelRegion:
    """A repeat or a CNV of a panel, 1-based and inclusive."""

    name: str
    chrom: str
    start: int
    end: int
    rating: str | None


@dataclass
class Panel:
    """A gene list in the database's own names, with all that could not be matched."""

    genes: list[str] = field(default_factory=list)
    renamed: dict[str, list[str]] = field(default_factory=dict)
    unknown: list[str] = field(default_factory=list)
    ambiguous: dict[str, list[str]] = field(default_factory=dict)
    unlinked: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)
    ratings: dict[str, str] = field(default_factory=dict)
    regions: list[PanelRegion] = field(default_factory=list)
    unplaced_regions: list[str] = field(default_factory=list)

    def remarks(self) -> list[tuple[str, list[str]]]:
        """What a reader of the results must be told: a label and its names."""
        remarks = {
            "Unknown to the database": self.unknown,
            "Ambiguous, so left out": [
                f"{name} ({' or '.join(genes)})" for name, genes in self.ambiguous.items()
            ],
            "Outside the list's column of genes, so left out": self.passed_over,
            "Regions with no place on this assembly, so left out": self.unplaced_regions,
            "No linked element": self.unlinked,
            "Found under another name": [
                f"{name} ({' and '.join(genes)})" for name, genes in self.renamed.items()
            ],
        }
        return [(label, names) for label, names in remarks.items() if names]

    def messages(self) -> list[str]:
        """The remarks as lines of moderate length."""
        return [f"{label} ({len(names):,}): {_some(names)}" for label, names in self.remarks()]


def _some(names: list[str]) -> str:
    return ", ".join(names[:_NAMES_IN_A_MESSAGE]) + ", ..." * (len(names) > _NAMES_IN_A_MESSAGE)


def read_gene_list(source: PathOrStream, name: str | None = None) -> GeneList:
    """The names in a list or a table's gene column. An empty list is refused."""
    names = read_names(source, name)
    if not names and not names.regions:
        raise InputError("there are no gene names here; give one a line", name_of(source, name))
    return names


class GeneIndex:
    """The names in a database's gene model and links. Only whole names match."""

    def __init__(self, store: Store, hgnc: Path | None = None) -> None:
        self._store, self._database = store, store.about.name
        self._hgnc = Hgnc(hgnc)
        self._linked = set(element_genes(store).unique().str.split("|").explode().unique()) - {""}
        model = store.genes()
        self._modelled = set(model.get("name", []))
        self._spellings: dict[str, set[str]] = defaultdict(set)
        for name in self._linked | self._modelled:
            self._spellings[name_key(name)].add(name)
        # A source of links may name genes by id, where the gene model has symbols.
        self._by_id: dict[str, set[str]] = defaultdict(set)
        self._ids: dict[str, set[str]] = defaultdict(set)
        for name, identifier in zip(model.get("name", []), model.get("id", []), strict=True):
            if identifier:
                self._by_id[name_key(identifier)].add(name)
                self._ids[name].add(name_key(identifier))
        ids = (key for key in (*self._by_id, *self._spellings) if re.match(r"ENS[A-Z]*G\d", key))
        self.has_ids = any(ids) or self._hgnc.has_ids

    def resolve(self, names: Iterable[str]) -> Panel:
        if not self._spellings:
            raise InputError(
                f"{self._database} holds no genes: it was built without a gene model "
                "and links. Select by position instead"
            )
        panel, found = Panel(), {}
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
            found[name] = genes
            if self._linked.isdisjoint(genes):
                panel.unlinked.append(name)
            if any(name_key(gene) != name_key(name) for gene in genes):
                panel.renamed[name] = genes
        self._check_cut_for(found)
        panel.genes = sorted(set(panel.genes))
        if isinstance(names, GeneList):
            self._add_the_rest(panel, names)
        return panel

    def _add_the_rest(self, panel: Panel, listed: GeneList) -> None:
        """What a file holds beside its names: ratings, regions, and genes in other places."""
        for name, rating in sorted(listed.ratings.items(), key=lambda each: RATINGS.index(each[1])):
            if name not in panel.ambiguous:
                panel.ratings |= dict.fromkeys(
                    set().union(*self._candidates(name).values()), rating
                )
        taken = {*panel.genes, *listed}
        for word in listed.others:
            genes = self._named({name_key(word)})
            if genes and word not in taken and taken.isdisjoint(genes):
                panel.passed_over.append(word)
        contigs = self._store.contigs
        assembly = assembly_of(contigs, self._store.about.assembly)
        for name, chrom, spans, stated in listed.regions:
            index, (start, end) = contigs.index(chrom), spans.get(assembly or "", (0, 0))
            if index >= 0 and 0 < start <= end <= contigs.lengths[index]:
                panel.regions.append(PanelRegion(name, contigs.names[index], start, end, stated))
            else:
                panel.unplaced_regions.append(name)

    def _check_cut_for(self, found: dict[str, list[str]]) -> None:
        """A subset may hold only part of any other gene, and a partial answer looks whole."""
        if subset := self._store.about.subset:
            whole = set(subset.genes)
            if missing := [name for name, genes in found.items() if whole.isdisjoint(genes)]:
                raise InputError(
                    f"{self._database} is a subset that was not cut for {_some(missing)}. "
                    f"Use the whole of {subset.parent_name}, or cut a subset with these genes"
                )

    def _candidates(self, name: str) -> dict[str, set[str]]:
        """Each gene that a name may mean, with all of the database's names for it."""
        key = name_key(name)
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
        others = {key for name in names for key in (name_key(name), *self._ids.get(name, ()))}
        return names.union(*(self._spellings.get(key, ()) for key in others))


def resolve_genes(store: Store, names: Iterable[str], hgnc: Path | None = None) -> Panel:
    return GeneIndex(store, hgnc).resolve(names)
