"""A variant written as one word, as ids and HGVS write it."""

import re

_ALT = r"[ACGTN]+|<[^<>\s]+>|[-*.]"
# For Python and polars alike. The alleles may be left to other columns; GTEx adds the build.
NOTATION = (
    r"(?i)^(?P<chrom>[^\s:,;]{1,255}?)(?::\s*(?:g\.)?|[-_ ])"
    r"(?P<pos>[0-9]{1,3}(?:,[0-9]{3}){1,4}|[0-9]{1,15})(?:-(?P<end>[0-9]{1,15}))?"
    rf"(?:[-:_ ]?(?P<ref>[ACGTN]+|-) ?[-:_>/ ] ?(?P<alt>(?:{_ALT})(?:,(?:{_ALT}))*))?(?:_b3[78])?$"
)

_RSID = re.compile(r"rs\d+|R[Ss]\d{3,}")  # RS1 is a gene
_WITHOUT_BASES = re.compile(r"[^\s:]{1,80}:g\.[\d_]+(del|dup|ins|inv).*")
_ON_A_TRANSCRIPT = re.compile(r"([^\s:]{1,80}:\s*)?[cnrp]\.[-*(]?(\d|[A-Z][a-z]{0,2}\d).*")
_WHAT_TO_GIVE = "give its place on the genome, as in chr1:1001:A:G"


def advice_for(text: str) -> str | None:
    """What to give in place of an rsID, or of HGVS on a transcript; None for other text."""
    text = text.strip()[:200]
    if _RSID.fullmatch(text):
        return f"{text} is an rsID, which no database here holds; {_WHAT_TO_GIVE} (see dbSNP)"
    if _ON_A_TRANSCRIPT.fullmatch(text):
        return (
            f"{text[:80]} is HGVS on a transcript or protein; {_WHAT_TO_GIVE} or "
            "NC_000001.11:g.1001A>G (VariantValidator and Ensembl's Variant Recoder convert it)"
        )
    if _WITHOUT_BASES.fullmatch(text):
        return (
            f"{text[:80]} is HGVS without REF and ALT; write it as in VCF, such as chr1:1001:AT:A"
        )
    return None
