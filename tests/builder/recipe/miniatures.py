"""Made-up miniatures of the shipped recipes' files, each in its source's documented layout.

Every chromosome has one gene and one enhancer, and every track has a known value on the enhancer.
The miniature hg38 is the miniature hg19 after `SHIFT` more bases.
"""

import gzip
import io
import re
import struct
import tarfile
from functools import cache

import numpy as np
import pybigtools
import pyBigWig
import pysam

from regscore.io import bgzf

CHROMS = [f"chr{name}" for name in [*range(1, 23), "X", "Y"]]
LENGTH, GAP, SHIFT = 12_000, 50, 1000
ENHANCER, PROBE = (9000, 9400), 9200
CONTROLS = [1000, 8000, 8600, 10_000, 11_000]
STATES = [
    *("1_TssA", "2_TssFlnk", "3_TssFlnkU", "4_TssFlnkD", "5_Tx", "6_TxWk", "7_EnhG1", "8_EnhG2"),
    *("9_EnhA1", "10_EnhA2", "11_EnhWk", "12_ZNF/Rpts", "12_ZNF_Rpts", "13_Het", "14_TssBiv"),
    *("15_EnhBiv", "16_ReprPC", "17_ReprPCWk", "18_Quies"),
]


def sequence(shift):
    return "N" * GAP + "t" * shift + ("ACGT" * LENGTH)[GAP + 1 : LENGTH + 1]  # a CG at the probe


def table(shift, rows, header="", chroms=CHROMS):
    """Rows of space-separated cells for each chromosome. An underscore pair is a space."""
    lines = []
    for number, chrom in enumerate(chroms, 1):
        start, end = (edge + shift for edge in ENHANCER)
        cells = {"chrom": chrom, "bare": chrom[3:], "start": start, "end": end, "first": start + 1}
        cells |= {"gene": f"G{number}", "id": f"ENSG{number:011}", "pos": PROBE + shift + 1}
        lines += [row.format(**cells) for row in rows]
    text = header + "".join(f"{line}\n" for line in lines)
    return text.replace(" ", "\t").replace("__", " ").encode()


def two_bit():
    bases = sequence(0)
    codes = np.array(["TCAG".index(base.replace("N", "T")) for base in bases], np.uint8)
    packed = (codes.reshape(-1, 4) << [6, 4, 2, 0]).sum(axis=1).astype(np.uint8).tobytes()
    record = struct.pack("<6I", len(bases), 1, 0, GAP, 0, 0) + packed
    names = [*CHROMS, "chrUn_gl000220"]
    first = 16 + sum(len(name) + 5 for name in names)
    index = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack("<I", first + number * len(record))
        for number, name in enumerate(names)
    )
    return struct.pack("<4I", 0x1A412743, 0, len(names), 0) + index + record * len(names)


def gtf(shift):
    parts = [("gene", 4000, 7500), ("transcript", 4000, 7500), ("exon", 4000, 4400)]
    parts += [("CDS", 4200, 4400), ("exon", 7000, 7500), ("CDS", 7000, 7297)]
    parts += [("stop_codon", 7297, 7300), ("UTR", 4000, 4200), ("UTR", 7297, 7500)]
    gene = 'gene_id__"{id}.5_2";__gene_type__"protein_coding";__gene_name__"{gene}";'
    rows = [
        f"{{chrom}} HAVANA {kind} {start + shift + 1} {end + shift} . + . {gene}"
        + '__transcript_id__"T{id}.1";' * (kind != "gene")
        for kind, start, end in parts
    ]
    return table(shift, rows, "##description:__miniature\n")


def chain(old, new):
    sizes = f"{{chrom}} {LENGTH + old} + {GAP + old} {LENGTH + old}"
    sizes += f" {{chrom}} {LENGTH + new} + {GAP + new} {LENGTH + new}"
    return table(0, [f"chain 1000 {sizes} 1".replace(" ", "__"), str(LENGTH - GAP), ""])


def vcf(shift, rows, chroms=CHROMS):
    lines = []
    for position, info in rows:
        ref = sequence(0)[position]
        alt = "T,A" if "CAF" in info and ref in "CG" else "C" if ref != "C" else "T"
        lines.append(f"{{bare}} {position + shift + 1} 1 {ref} {alt} . . {info}")
    header = "##fileformat=VCFv4.1\n#CHROM POS ID REF ALT QUAL FILTER INFO\n"
    return table(shift, lines, header, chroms)


def clinvar(shift):
    reviewed = "CLNREVSTAT=criteria_provided,_single_submitter"
    return vcf(
        shift,
        [
            (4300, f"{reviewed};CLNSIG=Pathogenic"),  # coding
            (8000, f"{reviewed};CLNSIG=Conflicting_classifications_of_pathogenicity"),
            (8600, "CLNREVSTAT=no_assertion_criteria_provided;CLNSIG=Pathogenic"),
            (PROBE, f"{reviewed};CLNSIG=Pathogenic/Likely_pathogenic"),
        ],
        CHROMS[:12],
    )


def tar(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def gerp_elements():
    data = f"{ENHANCER[0] + 1}\t{ENHANCER[1]}\t400\t512.5\t1e-80\n".encode()
    return tar({f"hg19_{chrom}_elems.txt": data for chrom in CHROMS})


def finsurf_archive():
    """The publisher does not describe columns 4 and 5."""
    scores = table(0, [f"{{chrom}} {PROBE} {{pos}} {{pos}} C 0.8125 0.9375"])
    members = {"FINSURF_REGULATORY_REGIONS_GENES.bed.gz": table(0, [BED + " E1 {gene}"])}
    members["scores_all_chroms_1e-4.tsv.gz"] = scores
    packed = {
        f"static/data/{name}": bgzf.compress(text) + bgzf.EOF for name, text in members.items()
    }
    return tar(packed)


def write_bigwig(path, shift, value, prefix="chr"):
    names = [prefix + chrom[3:] for chrom in CHROMS]
    with pyBigWig.open(str(path), "w") as track:
        track.addHeader([(name, LENGTH + shift) for name in names], maxZooms=0)
        for name in names:
            track.addEntries(name, ENHANCER[0] + shift, values=[value] * 400, span=1, step=1)


def write_bigbed(path):
    rest = f"hs1\t0\t.\t{ENHANCER[0]}\t{ENHANCER[1]}\t255,0,0\tpositive"
    rows = [(chrom, *ENHANCER, rest) for chrom in sorted(CHROMS)]
    pybigtools.open(str(path), "w").write(dict.fromkeys(sorted(CHROMS), LENGTH), rows)


def epigenome(name):
    return int(re.match(r"E(\d+)", name)[1])


def state_of(number):
    return STATES[number % len(STATES)]


BED = "{chrom} {start} {end}"
HIC = "chr1 x1 x2 chr2 y1 y2 color o\n"
TISSUES = " ".join(f"Tissue__-__{number}" for number in range(53))
FOCS = "p_chr p_start p_end p_strand e_chr e_start e_end e_strand p_ID e_ID distance symbol\n"
ABC = "chr start end name class activity_base TargetGene ABC.Score CellType\n"
# A pattern for the file's name, then its rows and its header.
TABLES = {
    "cpgIslandExt": ([f"585 {BED} CpG:__30 400 30 250 15 62.5 0.8"],),
    "constraint_z": (
        [BED + " {chrom}-{start} 2443.0 159.1 142.0 0.75 1.25"],
        "chrom start end element_id possible expected observed oe z\n",
    ),
    "DnaseClustered": ([f"585 {BED} 2 640 2 1,7, 20,640,"],),
    "factorbook": ([f"585 {BED} CTCF 2.5 +"],),
    "tfbsConsSites": ([f"585 {BED} V$MEF2_02 850 + 1.75", f"585 {BED} V$SP1_Q6 990 - 3.25"],),
    "TfbsClusteredV3": ([f"{BED} CTCF 976 2 0,5, 976,100,"],),
    "encRegTfbsClustered": ([f"585 {BED} CTCF 976 2 0,5, 976,100,"],),
    "Andersson2014": (
        [BED + " {gene} 0.5"],
        "chrElement startElement endElement GeneSymbol Andersson2014.score\n",
    ),
    "phastConsElements": ([f"585 {BED} lod=30 412", "585 {chrom} 11500 11520 lod=12 250"],),
    "cCREs": ([f"{BED} EH38D1 EH38E1 dELS,CTCF-bound", "{chrom} 4800 5100 EH38D2 EH38E2 PLS"],),
    "NCBoost_geneDB": (
        ["{gene} {bare} 1 2 protein_coding 0.125 0 -0.25 -0.375 4.5 0.0625 121.5 7"],
        "gene_name chr tss tse gene_type pLI familyMemberCount ncRVIS ncGERP RVIS_percentile "
        "slr_dnds GDI gene_age\n",
    ),
    "AllPredictions": (
        [
            BED + " intergenic|x intergenic 8.5 {gene} 0.125 heart",
            BED + " intergenic|x intergenic 8.5 OTHER 0.0625 heart",
            BED + " intergenic|x intergenic 2.5 THIRD 0.25 liver",
        ],
        ABC,
    ),
    "_interactions": (["{chrom} 3900 4000 + " + BED + " * P1 E1 5000 {gene};NEAR"], FOCS),
    "whole_genome_SNVs": (
        ["{bare} {pos} C A 0.1 4.5", "{bare} {pos} C G 2.1 21.5", "{bare} {pos} C T 1.1 11"],
        "##__CADD\n#Chrom Pos Ref Alt RawScore PHRED\n",
    ),
    "fathmm": (
        [f"{{bare}} {PROBE} {{pos}} C {alt} 0.{n}5 AB 0.9 A" for n, alt in enumerate("AGT")],
    ),
    "funseq216": (["{chrom} {pos} C A|G|T 1.5"], "#chr pos ref alt score\n"),
    "ReMM": (["{bare} {pos} 0.875"], "#__ReMM__score__version\n#__CHR POS PROBABILITY\n"),
    "looplist": (["{bare} 3000 4000 {bare} 9000 10000 0,255,255 39"], HIC),
    "domainlist": (["{bare} 2000 11000 {bare} 2000 11000 255,255,0 0.5"], HIC),
    "median_tpm": (
        ["{id}.4 {gene} " + " ".join(["0"] * 27 + ["4"] * 26)],
        f"#1.2\n24 53\ngene_id Description {TISSUES}\n",
    ),
    "FANTOM_CAT": (['{chrom} FANTOM gene {first} {end} . + . gene_id__"CATG1";'],),
    "lof_metrics": (
        ["{gene} ENST1 " + "1 " * 18 + "0.5 0.375 2.5 {id}", "OLD{gene} ENST2 " + "NA " * 21 + "X"],
        "gene transcript " + "n " * 18 + "pLI oe_lof_upper mis_z gene_id\n",
    ),
    "HI_Predictions": (
        [BED + " {gene}|0.375|20.5% 0.375 . 1 2 0,0,0"],
        "track__name='HI'__description='Predictions'__itemRgb='On'\n",
    ),
    "ClinGen": (
        ["{gene} 1 1p1 {chrom}:1-2 3 Sufficient__evidence", "X{gene} 1 1p1 tbd  Not__evaluated"],
        "#ClinGen__Gene__Curation__Results\n#01__Jan,2026\n#Gene__Symbol Gene__ID cytoBand "
        "Genomic__Location Haploinsufficiency__Score Haploinsufficiency__Description\n",
    ),
    "all_ad": (["{gene}"],),
    "all_ar": (["G2"],),
    "omim.full": (
        ["{gene}|ALIAS {gene}|NA {gene} NA"],
        "genes hgnc_synonyms hgnc_genes phenotype\n",
    ),
    # What a user supplies.
    "CDTS_diff": ([f"{BED} 3 5.5 -2.5 10"],),
    "motif_features": (["{bare} . TF_binding_site {first} {end} 9.5 + . Name=Ctcf:MA0139.1"],),
    "genehancer_links": ([BED + " 1.5 {gene} 10.5"], "chrom start end score gene link_score\n"),
    "PEGASUS": (
        [BED + " CNE1 {id}_ENSG00000000099 0.875"],
        "chromosome start end ID target segregation.score\n",
    ),
    "orion": (["{bare} {pos} -0.25"],),
    "promoter_capture": ([BED + " {gene}"], "chrom start end gene\n"),
    "exac_r03": (["ENST1 {gene} 0.25"], "transcript gene pLI\n"),
    "haploinsufficiency": (["{gene} 0.625"], "gene score\n"),
    "ncrvis": (["{gene} -0.5"], "gene ncRVIS\n"),
    r"\.bed$": ([f"{BED} element 2.5"],),
}


@cache
def text_of(name, shift):
    bands = ["{chrom} 0 6000 p11 gneg", f"{{chrom}} 6000 {LENGTH + shift} q11 gpos50"]
    controls = [(position, "CAF=0.8,0.2;COMMON=1") for position in CONTROLS]
    makers = {
        "2bit": two_bit,
        r"fa\.gz": lambda: "".join(f">{c}\n{sequence(shift)}\n" for c in CHROMS).encode(),
        "gencode": lambda: gtf(shift),
        "cytoBand": lambda: table(shift, bands),
        "hg19ToHg38": lambda: chain(0, SHIFT),
        "hg38ToHg19": lambda: chain(SHIFT, 0),
        "clinvar": lambda: clinvar(shift),
        "hgmd": lambda: vcf(shift, [(PROBE, "CLASS=DM")]),
        "common_all": lambda: vcf(shift, controls),
        "GERP_elements": gerp_elements,
        "finsurf_data": finsurf_archive,
        "ncER_perc": lambda: table(
            0, [f"{{chrom}} {PROBE} {{pos}} 98.7654"], chroms=[name.split("_")[2]]
        ),
        "mnemonics": lambda: table(shift, [f"{BED} {state_of(epigenome(name))}"]),
        "Eigen": lambda: (
            "".join(
                f"{re.search(r'chr([0-9]+)', name)[1]} {PROBE + 1} C {alt} 0.5 {raw} 9 0.1 3\n"
                for alt, raw in zip("AGT", (-1, 1.125, 0), strict=True)
            )
            .replace(" ", "\t")
            .encode()
        ),
    }
    makers |= {key: lambda layout=layout: table(shift, *layout) for key, layout in TABLES.items()}
    return next(make for pattern, make in makers.items() if re.search(pattern, name))()


def write_miniature(path):
    """The assembly is hg38 if the file's address says so."""
    address, name = "/".join(path.parts[-4:]), path.name
    shift = SHIFT * bool(re.search(r"hg38|GRCh38|constraint_z|v\d+\.annotation", address))
    path.parent.mkdir(parents=True, exist_ok=True)
    if name.lower().endswith((".bw", ".bigwig")):
        value = float(epigenome(name) % 3) if "fc.signal" in name else 1.5
        write_bigwig(path, shift, value, prefix="" if "gerp_conservation" in name else "chr")
    elif name.endswith(".bb"):
        write_bigbed(path)
    elif name.endswith((".bgz", ".vcf.gz", "SNVs.tsv.gz", "hg38.tsv.gz")):
        path.write_bytes(bgzf.compress(text_of(name, shift), 1) + bgzf.EOF)
        if name.endswith(".tsv.gz"):
            pysam.tabix_index(str(path), seq_col=0, start_col=1, end_col=1)
    elif name.endswith("gz"):
        path.write_bytes(gzip.compress(text_of(name, shift), mtime=0))
    else:
        path.write_bytes(text_of(name, shift))
