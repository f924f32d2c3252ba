"""HGNC's table of approved symbols, previous symbols and aliases."""

import re
from collections import defaultdict
from pathlib import Path

from regscore.errors import InputError
from regscore.io.tables import Column, read_table

# The headers of HGNC's complete set, then those of its custom downloads.
_HGNC_COLUMNS = {
    "symbol": Column(names=("symbol", "approved_symbol")),
    "hgnc": Column(names=("hgnc_id",), optional=True),
    "ensembl": Column(names=("ensembl_gene_id",), optional=True),
    "previous": Column(names=("prev_symbol", "previous_symbols", "previous_symbol"), optional=True),
    "alias": Column(names=("alias_symbol", "alias_symbols", "synonyms"), optional=True),
}
_ENSEMBL_VERSION = re.compile(r"(ENS[A-Z]*G\d+)\.\w+")


def name_key(name: str) -> str:
    """What all spellings of a name share: no letter case, and no version on an Ensembl id."""
    versioned = _ENSEMBL_VERSION.fullmatch(name.upper())
    return versioned[1] if versioned else name.upper()


class Hgnc:
    """Which approved genes a name may mean, and the names that are each gene's alone."""

    def __init__(self, path: Path | None) -> None:
        self._tiers: list[dict[str, set[str]]] = [defaultdict(set) for _ in range(3)]
        self._names: dict[str, set[str]] = defaultdict(set)
        self.has_ids = False
        if path is None:
            return
        current, former, aliases = self._tiers
        table = read_table(path, _HGNC_COLUMNS).select(*_HGNC_COLUMNS).fill_null("")
        if table.is_empty():
            raise InputError("there are no genes here; download HGNC's table again", path)
        self.has_ids = bool((table["ensembl"] != "").any())
        for symbol, hgnc, ensembl, previous, alias in table.iter_rows():
            if symbol.endswith("~withdrawn"):
                continue
            own = f"{symbol}|{hgnc}|{ensembl}"
            for tier, names in ((current, own), (former, previous), (aliases, alias)):
                for key in map(name_key, re.findall(r"[^\s,|]+", names)):
                    tier[key].add(symbol)
                    if tier is not aliases:
                        self._names[symbol].add(key)

    def meanings(self, key: str) -> set[str]:
        """Ids and approved symbols win over previous symbols, and those over aliases."""
        return next((tier[key] for tier in self._tiers if key in tier), set())

    def keys(self, symbol: str) -> set[str]:
        return {key for key in self._names[symbol] if self.meanings(key) == {symbol}}
