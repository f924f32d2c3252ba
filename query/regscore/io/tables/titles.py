"""Find columns by the titles in a header."""

import re
from collections.abc import Sequence

from regscore.io.tables.columns import Column, Columns

# bcftools numbers its titles, as in [2]POS.
_DECORATION = re.compile(r"\[\d+\]|[ \t\xa0_#.-]")


def plain_titles(titles: Sequence[str]) -> list[str]:
    """Without letter case and punctuation."""
    joined = "\n".join(title.replace("\n", " ") for title in titles)
    return _DECORATION.sub("", joined.casefold()).split("\n") if titles else []


def named_in(titles: Sequence[str], columns: Columns) -> dict[str, int]:
    """The index of each column that the titles name. An exact spelling wins over another case."""
    plain, found = plain_titles(titles), {}
    for key, column in columns.items():
        for name, plain_name in zip(column.names, plain_titles(column.names), strict=True):
            if plain_name in plain:
                found[key] = titles.index(name) if name in titles else plain.index(plain_name)
                break
    return found


def rival_titles(titles: Sequence[str], column: Column, index: int) -> list[int]:
    """Other columns with as good a claim as the one at `index`.

    Those are its namesakes and, unless a coordinate has its first name, its synonyms.
    """
    if titles[index] in column.names[:1]:
        return [at for at, title in enumerate(titles) if title == titles[index] and at != index]
    plain, names = plain_titles(titles), plain_titles(column.names)
    is_synonym = column.kind == "integer" and plain[index] != names[0]
    claims = names if is_synonym else [plain[index]]
    return [at for at, title in enumerate(plain) if title in claims and at != index]


def missing_column(key: str, column: Column, titles: Sequence[str]) -> str:
    shown = ", ".join(titles[:40])[:400] + ", ..." * (len(titles) > 40)
    return f"no column is named {(*column.names, key)[0]!r}; the header has: {shown}"
