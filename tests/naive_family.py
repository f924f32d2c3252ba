"""Inheritance, one ALT and one pair at a time, from the rules in the manual."""

import re
from types import SimpleNamespace

PSEUDOAUTOSOMAL = {"X": [(60001, 2699520), (154931044, 155260560)], "Y": [(10001, 2649520)]}


def call_of(keys, text):
    fields = dict(zip(keys.split(":"), text.split(":"), strict=False))
    alleles = re.split("[/|]", fields["GT"])
    good = all(
        key not in keys.split(":") or (fields.get(key, ".") != "." and float(fields[key]) >= least)
        for key, least in (("DP", 10), ("GQ", 20))
    )
    return SimpleNamespace(fields=fields, alleles=alleles, sure=good and "." not in alleles)


def read_alts(lines, sex):
    """What each of the child's ALTs tells by itself. The samples are child, father, mother."""
    found = []
    for record, line in enumerate(lines):
        if line.startswith("#"):
            continue
        chrom, pos, _, ref, alts, _, filter, _, keys, *samples = line.rstrip().split("\t")
        child, father, mother = (call_of(keys, text) for text in samples)
        place = chrom.removeprefix("chr")
        if any(first <= int(pos) <= last for first, last in PSEUDOAUTOSOMAL.get(place, ())):
            place = "autosome"
        for number, alt in enumerate(alts.split(","), 1):
            if str(number) in child.alleles and filter in ("PASS", "."):
                facts = _facts(str(number), child, {"father": father, "mother": mother}, place, sex)
                key = chrom, int(pos), ref, alt
                found.append(SimpleNamespace(key=key, record=record, **facts))
    return found


def _facts(allele, child, parents, place, sex):
    has = {role for role, call in parents.items() if allele in call.alleles}
    lacks = {role for role, call in parents.items() if call.sure} - has
    only = {role for role, call in parents.items() if call.sure and set(call.alleles) == {allele}}
    has_one_copy = (place == "X" and sex == "male") or (place == "Y" and sex != "female")
    sources = {"father", "mother"}
    if place == "Y":
        sources = {"father"}
    elif place == "M" or has_one_copy:
        sources = {"mother"}

    others = set(child.alleles) - {allele}
    if others <= {"."} and (has_one_copy or (len(child.alleles) == 1 and place != "M")):
        zygosity = "hemizygous"
    elif not others:
        zygosity = "homozygous"
    else:
        zygosity = "unknown" if others == {"."} else "heterozygous"

    impossible = (place == "Y" and sex == "female") or (has_one_copy and zygosity == "heterozygous")
    if impossible:
        kind = "unknown"
    elif zygosity == "homozygous" and place != "M":
        kind = "homozygous"
    elif sources <= lacks and not has:
        kind = "de_novo"
    elif zygosity == "hemizygous":
        kind = "hemizygous"
    else:
        kind = "inherited" if has & sources else "unknown"

    pairs = zygosity in ("heterozygous", "unknown") and not impossible and place != "M"
    origin = None
    if kind in ("inherited", "hemizygous"):
        if len(has & sources) == 1 and sources - has <= lacks:
            (origin,) = has & sources
        elif pairs and len(only) == 1:
            (origin,) = only

    fields, phase = child.fields, None
    names = [fields[key] for key in ("PS", "PID") if fields.get(key, ".") != "."]
    if re.fullmatch(r"\d+\|\d+", fields["GT"]):
        phase = names[0] if names else "", child.alleles.index(allele)
    elif fields["GT"] == "0/1" and fields.get("PGT") in ("0|1", "1|0") and names:
        phase = fields["PID"], fields["PGT"].split("|").index("1")
    return {"zygosity": zygosity, "kind": kind, "origin": origin, "pairs": pairs, "phase": phase}


def relation(first, second):
    if first.origin and second.origin:
        return "cis" if first.origin == second.origin else "trans"
    if first.record == second.record:
        return "trans"
    together = first.phase and second.phase and first.phase[0] == second.phase[0]
    if together and first.key[0] == second.key[0]:
        return "cis" if first.phase == second.phase else "trans"
    return "unknown"


def expected_rows(db, alts, listed=None):
    """By key: zygosity, inheritance, origin, the phase of the best partners, and their names."""
    model = db.store.genes()
    bodies = list(
        zip(*(model[key].tolist() for key in ("name", "contig", "start", "end")), strict=True)
    )
    by_gene = {}
    for alt in alts:
        chrom, pos, *_ = alt.key
        alt.answer, contig = db.score(*alt.key), db.store.contigs.index(chrom)
        # These tests' indels lie well inside or outside a gene, so their first base tells.
        alt.genes = {name for name, c, start, end in bodies if c == contig and start < pos <= end}
        alt.genes = (alt.genes | set(alt.answer.genes)) & set(
            listed or [*alt.genes, *alt.answer.genes]
        )
        if alt.pairs and alt.answer.status in ("scored", "coding", "outside_regions"):
            for gene in alt.genes:
                by_gene.setdefault(gene, []).append(alt)

    rows = {}
    for alt in alts:
        others = [o for gene in alt.genes for o in by_gene.get(gene, ()) if o.key != alt.key]
        phase, best = None, set()
        for wanted in ("trans", "unknown") if alt.pairs else ():
            if fit := [other for other in others if relation(alt, other) == wanted]:
                worth = {o.key: (o.answer.status == "coding", o.answer.score or -1) for o in fit}
                best = {key for key in worth if worth[key] == max(worth.values())}
                phase = wanted
                break
        kind = "compound" if phase == "trans" and alt.kind != "de_novo" else alt.kind
        names = {":".join(map(str, key)) for key in best} or {None}
        rows[alt.key] = (alt.zygosity, kind, alt.origin, phase), names
    return rows


def check_table(table, expected):
    for row in table.iter_rows(named=True):
        facts, partners = expected[row["chrom"], row["pos"], row["ref"], row["alt"]]
        columns = "zygosity", "inheritance", "inherited_from", "partner_phase"
        assert tuple(row[column] for column in columns) == facts, row["pos"]
        assert row["partner"] in partners, row
