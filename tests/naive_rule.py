"""The allele rule, one base at a time, and small databases that hold every hard case for it."""

import random
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from regscore.genome.bases import BASES, IS_SNV
from regscore.genome.contigs import Contigs, contig_of, position_of, to_loci
from regscore.genome.intervals import Intervals
from regscore.store import Scale
from regscore.store.flanks import flanks_of
from regscore.store.manifest import DatabaseInfo, Provenance
from regscore.store.scores import NO_SCORE, PER_ALT_ARRAYS, SUBSTITUTION
from regscore_builder.store import StoreWriter, new_release

TRANSITIONS = {"AG", "GA", "CT", "TC"}


@dataclass
class World:
    """A genome in plain Python. Keys are (contig, 1-based position), in genome order.

    With `published`, a score or None for each (contig, position, ALT), `codes` only gives the
    positions of the regions.
    """

    genome: dict[str, str]
    codes: dict = field(default_factory=dict)  # (transition, transversion)
    genes: dict = field(default_factory=dict)
    coding: set = field(default_factory=set)
    path: Path | None = None
    published: dict | None = None
    higher: str = "worse"

    def write(self, folder, reference_complete=True, chunk_length=16, assembly="sim1", **more):
        """`more` are further fields of the description, such as `name` or `validation`."""
        contigs = Contigs(list(self.genome), [len(bases) for bases in self.genome.values()])

        def loci(places):
            return to_loci([contigs.index(c) for c, _ in places], [pos - 1 for _, pos in places])

        annotations = ["|".join(sorted(self.genes.get(place, []))) for place in self.codes]
        names, element = np.unique(annotations, return_inverse=True)
        rows = [loci(self.codes)[element == row] for row in range(len(names))]
        refs = np.array([ord(self.stored(*at)) for at in self.codes], np.uint8)
        scale, arrays = self._score_arrays(refs)
        about = DatabaseInfo(
            name="world",
            assembly=assembly,
            simulated=True,
            reference_complete=reference_complete,
            provenance=Provenance(command="build", versions={}),
            scale=scale,
        ).model_copy(update=more)

        def bases(intervals):
            places = zip(contig_of(intervals.loci()), position_of(intervals.loci()), strict=True)
            return np.array([ord(self.genome[contigs.names[c]][at]) for c, at in places], np.uint8)

        with new_release(Path(folder)) as staged:
            writer = StoreWriter(staged, 32 * chunk_length, chunk_length)
            for name, values in (arrays | {"ref": refs}).items():
                writer.append(name, values)
            writer.append("element", element.astype(np.int32))
            bounds = {
                "start": np.array([r[0] for r in rows]),
                "end": np.array([r[-1] + 1 for r in rows]),
            }
            links = ["|".join("abc" for gene in name.split("|") if gene) for name in names]
            texts = {"genes": names, "links": links, "sources": ["abc"] * len(names)}
            texts = {column: np.array(values, object) for column, values in texts.items()}
            writer.add_table("elements", texts | bounds)
            regions, coding = (Intervals.at(loci(at)).merged() for at in (self.codes, self.coding))
            writer.add_flanks(flanks_of(contigs, regions, coding), bases)
            writer.finish(about, contigs, regions, coding)
        self.path = Path(folder)
        pooled = [code / 10_000 for pair in self.codes.values() for code in pair]
        if self.published is not None:
            pooled = [score for score in self.published.values() if score is not None]
        self._pooled = np.array([self.harm(score) for score in pooled])
        return self

    def _score_arrays(self, refs):
        if self.published is None:
            codes = np.array(list(self.codes.values()), np.uint16).T
            return Scale(), dict(zip(["transition", "transversion"], codes, strict=True))
        rows = [[self.published.get((*place, alt)) for place in self.codes] for alt in "ACGT"]
        scale = Scale.fitting(np.array(rows, float), self.higher)
        return scale, by_substitution(scale.encode(np.array(rows, float)), refs)

    def harm(self, score):
        return score if self.higher == "worse" else -score

    def scores_at(self, place, change):
        """The scores that a base offers to an SNV such as "AG", or to "", any other change."""
        if self.published is None:
            return [self.codes[place][change not in TRANSITIONS] / 10_000]
        scores = [self.published.get((*place, alt)) for alt in change[1:] or "ACGT"]
        return [score for score in scores if score is not None]

    def nearby(self, chrom, pos):
        """The base, if it lies within 100 of a scored or a coding one."""
        near = ((chrom, at) for at in range(pos - 100, pos + 101))
        if 1 <= pos <= len(self.genome.get(chrom, "")) and any(
            place in self.codes or place in self.coding for place in near
        ):
            return self.genome[chrom][pos - 1]
        return "N"

    def stored(self, chrom, pos):
        return self.genome[chrom][pos - 1] if (chrom, pos) in self.codes else "N"

    def answer(self, chrom, pos, ref, alt, end=None):
        """The variant columns, with genes as a tuple."""
        row = {"chrom": chrom, "pos": pos, "ref": ref, "alt": alt}
        row.update(score=None, percentile=None, genes=())
        chrom = chrom if chrom in self.genome else f"chr{chrom}"
        ref, alt = ref.upper(), alt.upper()
        compared = [
            base == self.stored(chrom, at)
            for at, base in enumerate(ref, pos)
            if base in "ACGT" and self.stored(chrom, at) != "N"
        ]
        kind, first, last, snv = self.change(chrom, pos, ref, alt, end)
        flank = kind != "snv"
        span = [(chrom, at) for at in range(first - flank, last + flank + 1)]
        scored = [place for place in span if place in self.codes]
        if first > last:
            is_coding = all(place in self.coding for place in span)
        else:
            is_coding = any((chrom, at) in self.coding for at in range(first, last + 1))

        if chrom not in self.genome:
            status = "unknown_contig"
        elif kind == "other":
            status = "unsupported"
        elif not all(compared):
            status = "ref_mismatch"
        elif is_coding:
            status = "coding"
        elif not scored:
            status = "outside_regions"
        else:
            offers = [(score, at) for at in scored for score in self.scores_at(at, snv)]
            status = "scored" if offers else "no_score"
        row.update(kind=kind, status=status, ref_checked=bool(compared), scored_pos=None)
        if status == "scored":
            score, best = max(offers, key=lambda offer: self.harm(offer[0]))
            genes = {gene for place in scored for gene in self.genes.get(place, [])}
            row.update(score=score, scored_pos=best[1], genes=tuple(sorted(genes)))
            if kind != "sv":
                lower = np.count_nonzero(self._pooled < self.harm(score))
                row["percentile"] = float(np.round(100 * lower / len(self._pooled), 4))
        return row

    def change(self, chrom, pos, ref, alt, end):
        """The kind, the first and last changed base, and an SNV's two bases."""
        if re.fullmatch(r"<INS(:.*)?>", alt):
            return "sv", pos + 1, pos, ""
        if re.fullmatch(r"<(DEL|DUP|INV|CNV|CN\d+)(:.*)?>", alt) and end and end > pos:
            return "sv", pos + 1, end, ""
        if not (re.fullmatch("[ACGTN]+|-", ref) and re.fullmatch("[ACGTN]+|-", alt)) or ref == alt:
            return "other", pos, pos, ""
        ref, alt, pos = ref.strip("-"), alt.strip("-"), pos + (ref == "-")
        given = {at: base for at, base in enumerate(ref, pos) if base != "N"}
        while ref and alt and ref[-1] == alt[-1]:
            ref, alt = ref[:-1], alt[:-1]
        while ref and alt and ref[0] == alt[0]:
            ref, alt, pos = ref[1:], alt[1:], pos + 1
        if len(ref) == len(alt) == 1:
            return "other" if "N" in ref + alt else "snv", pos, pos, ref + alt
        kind = "substitution" if ref and alt else "insertion" if alt else "deletion"
        moved = ref + alt
        while kind != "substitution" and (
            given.get(pos - 1, self.nearby(chrom, pos - 1)) == moved[-1] != "N"
        ):
            moved, pos = moved[-1] + moved[:-1], pos - 1
        return "sv" if max(len(ref), len(alt)) > 50 else kind, pos, pos + len(ref) - 1, ""


def random_world(seed=0):
    """Repeats, Ns, one-base regions and gaps, tied scores, and a contig without regions."""
    chance = random.Random(seed)
    world = World({})
    for chrom, length in {"chr1": 4000, "chr2": 1500, "chrEmpty": 100, "chrM": 120}.items():
        bases = ""
        while len(bases) < length:
            unit = "".join(chance.choices("ACGT" * 10 + "N", k=chance.choice([1, 1, 2, 3, 20])))
            bases += unit * (chance.choice([1, 1, 2, 5, 40]) if len(unit) < 20 else 1)
        world.genome[chrom] = bases[:length]
        pos = 1
        while pos <= length and chrom != "chrEmpty":
            size = chance.choice([1, 1, 2, 3, 7, 30, 120])
            state = (
                chance.choice(["scored"] * 5 + ["gap"] * 3 + ["coding"]) if pos > 1 else "scored"
            )
            genes = chance.sample(["APP", "APPL1", "BRCA2", "HLA-A", "TP53"], chance.randrange(3))
            for place in ((chrom, at) for at in range(pos, min(pos + size, length + 1))):
                if state == "scored":
                    codes = [
                        chance.choice([0, 10_000, *[chance.randrange(10_000)] * 30]) for _ in "ab"
                    ]
                    world.codes[place], world.genes[place] = tuple(codes), genes
                elif state == "coding":
                    world.coding.add(place)
            pos += size
    return world


def published_world(seed=0, higher="worse"):
    """A random world with a score like phyloP's for each ALT, but for some ALTs and stretches."""
    world, chance = random_world(seed), random.Random(seed)
    world.published, world.higher = {}, higher
    for chrom, pos in world.codes:
        ref = world.stored(chrom, pos)
        for alt in "ACGT".replace(ref, "") if ref != "N" and pos // 20 % 7 else "":
            scores = [None, 0.0, 23.4, *(chance.randint(-20_000, 20_000) / 1000 for _ in range(9))]
            world.published[chrom, pos, alt] = chance.choice(scores)
    return world


def random_site(world, chance, wrong=0.03):
    """chrom, pos, ref, a list of ALTs, and END."""
    chrom = chance.choices(list(world.genome), map(len, world.genome.values()))[0]
    bases = world.genome[chrom]
    pos = chance.choice([1, len(bases), *[chance.randint(1, len(bases))] * 50])
    ref = bases[pos - 1 :][: chance.choice([1] * 8 + [2, 2, 3, 5, 12, 51, 52, 90])]

    def letters(count):
        return "".join(chance.choices("ACGT", k=count))

    def allele():
        at = chance.randrange(len(ref))
        return chance.choice(
            [
                *[ref[:at] + letters(1) + ref[at + 1 :]] * 8,
                *[ref[0], ref[-1], ref[:at] + ref[at + 1 :] or "N"],
                *[ref + bases[pos - 1 + len(ref) :][: chance.randint(1, 6)], ref * 2] * 2,
                *[ref + letters(chance.choice([1, 4, 50, 51])), letters(2) + ref, letters(3)],
                chance.choice(["<DEL>", "<DUP:TANDEM>", "<INV>", "<CN0>", "<INS>", "<INS:ME:ALU>"]),
                chance.choice(["*", "N", "<NON_REF>", "<*>", "<DELTA>", "G]chr2:5]", ".A", "R"]),
            ]
        )

    alts = [allele() for _ in range(chance.choice([1] * 6 + [2, 3]))]
    if chance.random() < wrong:
        ref = letters(len(ref))
    if chance.random() < 0.1:
        ref, alts[0] = ref.lower(), chance.choice([alts[0], alts[0].lower()])
    name = chance.choice([chrom] * 30 + [chrom.removeprefix("chr")] * 5 + ["scaffold_9"])
    return name, pos, ref, alts, chance.choice([None, pos, pos + 1, pos + 40, pos + 300, 10_000])


def by_substitution(codes, refs):
    """`PER_ALT_ARRAYS`, from the codes of the ALTs A, C, G and T in four rows."""
    arrays = np.full((len(PER_ALT_ARRAYS), len(refs)), NO_SCORE, np.int32)
    for alt, row in zip(BASES.encode(), codes, strict=True):
        places = np.flatnonzero(IS_SNV[:, alt].take(refs))
        arrays[SUBSTITUTION[:, alt].take(refs[places]), places] = row[places]
    return dict(zip(PER_ALT_ARRAYS, arrays, strict=True))
