import io
import random
import subprocess

import pytest

import regscore
from linked_store import site, vcf_text
from regscore.rank import Filters, rank_variants
from support import needs

AF = "##INFO=<ID=AF,Number=A,Type=Float>"
CSQ = '##INFO=<ID=CSQ,Number=.,Type=String,Description="From Ensembl VEP. Format: {}">'
VEP = CSQ.format("Allele|Consequence|AF|gnomADg_AF|MAX_AF_POPS")
ANN = """##INFO=<ID=ANN,Description="Functional annotations: 'Allele | Annotation | POP_AF' ">"""


@pytest.fixture(scope="module")
def db(truth):
    return regscore.open(truth.path)


@pytest.fixture(scope="module")
def places(truth):
    """Bases with scored ones around them, where any short indel has a score."""
    return [(c, at) for c, at in truth.bases if all((c, at + n) in truth.bases for n in (-9, 9))]


def ranked(db, rows, header, field, samples=(), **filters):
    text = vcf_text(rows, samples, header).encode()
    return rank_variants(db, io.BytesIO(text), None, Filters(frequency_field=field, **filters))


@pytest.fixture(scope="module")
def frequencies(db, truth, places):
    """Each ALT's frequency in one record, at a place where the genome has AC."""
    chrom, at = next((c, at) for c, at in places if truth.genome[c][at : at + 2] == "AC")

    def read(alleles, info, header=(VEP,), field="gnomADg_AF"):
        ref, alts = alleles.split(">")
        row = {"chrom": chrom, "pos": at + 1, "ref": ref, "alt": alts, "info": info}
        found = dict(
            ranked(db, [row], header, field, max_frequency=1).variants["alt", "frequency"].rows()
        )
        return [found[alt] for alt in alts.split(",") if alt != "*"]

    return read


@pytest.mark.parametrize(
    ("alleles", "entries", "expected"),
    [
        ("A>G", "G:0.1 G:0.1 G:", [0.1]),
        ("A>G,T", "T:0.2 G:0.1 T:0.2", [0.1, 0.2]),
        ("A>G,T", "T:0.2 G:", [None, 0.2]),
        ("AC>A", "-:0.1", [0.1]),
        ("A>AT", "T:0.1", [0.1]),
        ("A>AA,AAA", "A:0.1 AA:0.2", [0.1, 0.2]),
        ("AC>A,ACC", "-:0.1 CC:0.2", [0.1, 0.2]),
        ("AC>A,ACC", "-:0.1 C:0.2", [0.1, 0.2]),  # --minimal
        ("A>T,AT", "T:0.1 AT:0.2", [0.1, 0.2]),  # no first base in common, so none is cut
        ("A>*,AT", "T:0.2", [0.2]),
        ("A>G", "T:0.3 G:0.001", [0.001]),  # split after it was annotated
        ("A>AT", "T:0.3 AT:0.001", [0.001]),
        ("A>G", "T:0.3", [None]),
        ("A>G", "G:0.2&0.1", [0.1]),
    ],
)
def test_a_field_within_csq_is_found_by_allele(frequencies, alleles, entries, expected):
    pairs = [entry.split(":") for entry in entries.split()]
    csq = ",".join(f"{allele}|intron_variant|0.9|{value}|AFR" for allele, value in pairs)
    if expected == [None]:
        with pytest.raises(regscore.InputError, match="no record has a value"):
            frequencies(alleles, f"CSQ={csq}")
    else:
        assert frequencies(alleles, f"XCSQ=1;CSQ={csq};DP=3") == expected


def test_other_layouts(frequencies):
    assert frequencies("AC>A,TC", "ANN=TC|x|0.2,A|x|0.1", [ANN], "POP_AF") == [0.1, 0.2]
    numbered = [CSQ.format("Allele|F|ALLELE_NUM")]
    assert frequencies("AC>A,TC", "CSQ=?|0.2|2,?|0.1|1", numbered, "F") == [0.1, 0.2]
    assert frequencies("A>G", "AF=0.5;CSQ=G|x|0.1||", [AF, VEP], "CSQ/AF") == [0.1]
    assert frequencies("A>G", "F=0.1,0.1,.", [], "F") == [0.1]
    assert frequencies("A>G,T", "F=0.1,0.1,0.1,0.1", [], "F") == [0.1, 0.1]
    assert frequencies("A>G", "AF=0.999,0.001", [AF.replace("=A,", "=R,")], "AF") == [0.001]
    assert (
        frequencies("A>G", "AF=-1", [AF], "AF") == frequencies("A>G", "AF=.", [AF], "AF") == [None]
    )


def test_annovar_repeats_its_keys_for_each_alt(frequencies):
    block = "ANNOVAR_DATE=2020-06-08;AF={};ALLELE_END"
    info = ";".join(["AF=0.5,0.5,0", *map(block.format, ["0.31", ".", "2e-05"])])
    assert frequencies("A>G,T,C", info, [AF], "AF") == [0.31, None, 0.00002]


@pytest.mark.parametrize(
    ("info", "field", "message"),
    [
        ("CSQ=G|x||0.1|,G|x||0.2|", "gnomADg_AF", "more than once"),
        ("CSQ=G|x|0.1", "gnomADg_AF", "an entry of 3 fields, but the header names 5"),
        ("CSQ=G|x|||", "gnomADg_AF", "no record has a value for gnomADg_AF"),
        ("AF=0.5;AF=0.001", "AF", "more than once"),
        ("DP=1", "AF", "no record has a value for AF"),
        ("AF=0.1", "gnomAD", "no field 'gnomAD'.*look like frequencies: AF, CSQ/AF, gnomADg_AF$"),
    ],
)
def test_a_field_that_cannot_be_used_is_refused(frequencies, info, field, message):
    with pytest.raises(regscore.InputError, match=message):
        frequencies("A>G", info, [AF, VEP], field)


def test_the_callers_own_af_is_refused(db, truth, places):
    def rank(count, samples, *kinds):
        rows = [
            site(truth, *place, info=info, calls=calls.split(), format="GT")
            for place, (info, calls) in zip(places, kinds * count, strict=False)
        ]
        return ranked(db, rows, [AF], "AF", samples, sample=samples[0])

    for arguments in [
        (1, "a", ("AF=0.5", "0/1"), ("AF=1.00", "1|1")),
        (1, "abc", ("AF=0.167", "0/1 0/0 0/0"), ("AF=0.25", "0/1 ./. 0/0")),
        (100, "a", ("AF=0.167", "0/1")),  # cut from a trio
    ]:
        with pytest.raises(regscore.InputError, match="the samples' own share"):
            rank(*arguments)
    assert rank(100, "a", ("AF=0.5", "0/1"), ("AF=0.001", "0/1")).counts["ranked"] == 100
    cohort = [f"s{number}" for number in range(600)]
    assert rank(1, cohort, ("AF=0.00083", "0/1" + " 0/0" * 599)).counts["ranked"] == 1


@needs("bcftools")
def test_csq_agrees_with_split_vep(db, truth, places, tmp_path, monkeypatch):
    monkeypatch.setattr("regscore.io.variants.reader.BLOCK_BYTES", 5000)
    chance, rows = random.Random(0), []
    for chrom, at in places[::40]:
        row, longer = site(truth, chrom, at), truth.genome[chrom][at : at + 3]
        row["ref"], row["alt"], name = chance.choice(
            [
                (row["ref"], row["alt"], row["alt"]),
                (longer, longer[0], "-"),
                (longer[0], longer, longer[1:]),
            ]
        )
        value = chance.choice(["", "0.25", "3.5e-05"])
        entries = [f"{name}|intron_variant||{value}|"] * chance.randrange(1, 4)
        rows.append(row | {"info": "CSQ=" + ",".join(entries)})
    (tmp_path / "in.vcf").write_text(vcf_text(rows, (), [VEP]))
    split = ["bcftools", "+split-vep", "-c", "gnomADg_AF:Float", "-o", "split.vcf", "in.vcf"]
    subprocess.run(split, cwd=tmp_path, check=True)
    filters = Filters(frequency_field="gnomADg_AF")
    ours, theirs = (
        rank_variants(db, tmp_path / name, None, filters) for name in ("in.vcf", "split.vcf")
    )
    assert ours.variants.equals(theirs.variants) and ours.counts == theirs.counts
    assert min(ours.counts["too_frequent"], ours.counts["ranked"], ours.asides["no_frequency"]) > 20


def test_what_depends_on_the_order_of_unordered_alleles_is_refused(db, truth, places):
    chrom, at = next((c, at) for c, at in places if truth.genome[c][at] == "A")

    def rank(title, value, field=None):
        text = f"CHR\tBP\tA1\tA2\t{title}\n{chrom}\t{at + 1}\tA\tG\t{value}\n"
        return rank_variants(db, io.BytesIO(text.encode()), None, Filters(frequency_field=field))

    # A1 is the reference here, so G is rare, and G/G carries it twice.
    assert rank("MAF", 0.001, "MAF").variants["ref", "alt"].rows() == [("A", "G")]
    for arguments in ("A1FREQ", 0.999, "A1FREQ"), ("GT", "G/G"):
        with pytest.raises(regscore.InputError, match="either order"):
            rank(*arguments)
