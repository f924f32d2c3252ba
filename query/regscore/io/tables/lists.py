"""Lists of gene names, as people type them and as PanelApp exports them."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from regscore.io.streams import PathOrStream
from regscore.io.tables.columns import GENE_NAMES, Column
from regscore.io.tables.layout import Line, TableLayout
from regscore.io.tables.reader import open_table
from regscore.io.tables.titles import named_in, plain_titles
from regscore.io.tables.values import MISSING_TEXT

RATINGS = ("red", "amber", "green")

_GENE = {"gene": Column(names=GENE_NAMES)}
_PANELAPP = {
    "name": Column(names=("Entity Name",)),
    "type": Column(names=("Entity type",)),
    "status": Column(names=("GEL_Status",)),
    "chrom": Column(names=("Position Chromosome",)),
    "hg19 start": Column(names=("Position GRCh37 Start",)),
    "hg19 end": Column(names=("Position GRCh37 End",)),
    "hg38 start": Column(names=("Position GRCh38 Start",)),
    "hg38 end": Column(names=("Position GRCh38 End",)),
}
_RATING_OF_STATUS = {"0": "red", "1": "red", "2": "amber", "3": "green", "4": "green"}
_WORD = re.compile(r'[^\s,;|"]+')
_SYMBOL = re.compile(r"[A-Z][A-Z0-9@_.-]+|[A-Za-z][\w.-]*?\d[\w.-]*").fullmatch
_INHERITANCE = {"AD", "AR", "XL", "XLD", "XLR"}  # AR is also a gene


class ListedRegion(NamedTuple):
    """A repeat or a CNV of a panel. `spans` are 1-based and inclusive, by assembly."""

    name: str
    chrom: str
    spans: dict[str, tuple[int, int]]
    rating: str | None


class GeneList(list[str]):
    """Distinct names in order, and what else their file holds.

    `others` are the words that were not taken for names, in case some of them are genes.
    """

    def __init__(self, names: Iterable[str] = (), others: Iterable[str] = ()) -> None:
        super().__init__(dict.fromkeys(names))
        self.others = [word for word in dict.fromkeys(others) if word not in _INHERITANCE]
        self.ratings: dict[str, str] = {}
        self.regions: list[ListedRegion] = []


def read_names(source: PathOrStream, name: Path | str | None = None) -> GeneList:
    """A table's gene column, or else the words of a plain list."""
    with open_table(source, name) as table:
        layout, lines = table.named_layout(_GENE), table.lines()
    if layout is None:
        return _plain_list(lines)
    below = [line for line in lines if line.number >= layout.first_line]
    above = [_words([line.text]) for line in lines if line.number < layout.first_line - 1]
    rows = [row for line in below if (row := line.split(layout.separator)) != layout.header]
    # "Cardiac genes" above rows of names is a title, not the header of two columns.
    is_title = layout.separator == " " and _are_symbols(_words(line.text for line in below))
    found = _plain_list(below) if layout.width == 1 or is_title else _gene_column(rows, layout)
    earlier = [word for words in above if _are_symbols(words) for word in words]
    titles = set(plain_titles(GENE_NAMES))
    names = (name for name in (*earlier, *found) if plain_titles([name])[0] not in titles)
    genes = GeneList(names, [*found.others, *(word for words in above for word in words)])
    _add_panelapp_columns(genes, rows, layout)
    return genes


def _words(cells: Iterable[str]) -> list[str]:
    return [word for cell in cells for word in _WORD.findall(cell) if word not in MISSING_TEXT]


def _are_symbols(words: Sequence[str]) -> bool:
    return all(len(word) < 100 and _SYMBOL(word) for word in words) and not {*words} <= _INHERITANCE


def _plain_list(lines: list[Line]) -> GeneList:
    """Every word, but for tab-separated columns of remarks beside the names."""
    rows = [line.text.strip().split("\t") for line in lines]
    if len(rows) == 1:
        return GeneList(_words(rows[0]))
    columns: dict[int, list[str]] = {}
    for row in rows:
        for index, cell in enumerate(row[1:], 1):
            columns.setdefault(index, []).append(cell)
    remarks = {index for index, cells in columns.items() if not _are_symbols(_words(cells))}
    names = (cell for row in rows for index, cell in enumerate(row) if index not in remarks)
    return GeneList(_words(names), _words(cell for index in remarks for cell in columns[index]))


def _gene_column(rows: list[list[str]], layout: TableLayout) -> GeneList:
    at = layout.indices["gene"]
    # In another column, only a whole cell or an item of a list can be a gene; prose cannot.
    items = (item.strip() for row in rows for cell in row for item in re.split("[,;|]", cell))
    names = _words(cell for row in rows for cell in row[at : at + 1])
    return GeneList(names, filter(_WORD.fullmatch, items))


def _add_panelapp_columns(genes: GeneList, rows: list[list[str]], layout: TableLayout) -> None:
    at = named_in(layout.header, _PANELAPP) | layout.indices
    for row in rows if at.keys() & {"status", "type"} else ():
        cells = row + [""] * (layout.width - len(row))
        field = dict.fromkeys(_PANELAPP, "") | {key: cells[index] for key, index in at.items()}
        rating = _RATING_OF_STATUS.get(field["status"])
        if rating:
            for name in _words([field["gene"]]):
                genes.ratings[name] = max(
                    rating, genes.ratings.get(name, rating), key=RATINGS.index
                )
        if field["type"].lower() in ("region", "str"):
            edges = {key: (field[f"{key} start"], field[f"{key} end"]) for key in ("hg19", "hg38")}
            spans = {
                key: (int(start), int(end))
                for key, (start, end) in edges.items()
                if re.fullmatch(r"\d{1,12} \d{1,12}", f"{start} {end}")
            }
            genes.regions.append(ListedRegion(field["name"], field["chrom"], spans, rating))
