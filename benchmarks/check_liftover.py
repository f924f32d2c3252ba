"""Rebuild an hg19 database's BED on hg38, and compare one sample's calls on both assemblies.

    python benchmarks/check_liftover.py HG19_DB CHAIN HG19.vcf.gz HG38.vcf.gz FOLDER

pyliftover pairs the SNVs. Only the contigs that the hg38 calls lie on are built.
"""

import json
import sys
from collections import Counter
from pathlib import Path

import pysam
from pyliftover import LiftOver

import regscore
from harness import REGSCORE, run_command
from regscore.genome.contigs import HUMAN

Snv = tuple[str, int, str, str]
COMPLEMENT = str.maketrans("ACGT", "TGCA")


def snvs_in(path: Path) -> list[Snv]:
    with pysam.VariantFile(str(path)) as file:
        calls = {(r.chrom, r.pos, r.ref or "", alt) for r in file for alt in r.alts or ()}
    return sorted(call for call in calls if len(call[2]) == len(call[3]) == 1 and call[3] in "ACGT")


def answers(database: Path, snvs: list[Snv]) -> list[str]:
    """Each score, or the reason for none."""
    found = regscore.open(database).lookup(*zip(*snvs, strict=True))
    return list(found["status"].astype(str).where(found["score"].isna(), found["score"].map(repr)))


def main(old: Path, chain: Path, old_calls: Path, new_calls: Path, folder: Path) -> None:
    (bed,) = (path for path in old.glob("downloads/*.bed.gz") if "elements" not in path.name)
    called = set(snvs_in(new_calls))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "sizes").write_text("".join(f"chr{name}\t{row[2]}\n" for name, row in HUMAN.items()))
    contigs = json.dumps(sorted({snv[0] for snv in called}))
    (folder / "recipe.toml").write_text(
        f'name = "lifted"\ngenome = {{ assembly = "hg38", sizes = "sizes", contigs = {contigs} }}\n'
        f'sources.old = {{ path = "{bed}", liftover = "{chain}" }}\n'
        'score = { source = "old", transition = "transition", transversion = "transversion" }\n'
    )
    run_command(REGSCORE, "build", folder / "recipe.toml", "-o", folder / "db", "--no-export")

    peer, pairs = LiftOver(str(chain)), []
    for snv in snvs_in(old_calls):
        for chrom, start, strand, _ in peer.convert_coordinate(snv[0], snv[1] - 1) or ():
            ref, alt = (base.translate(COMPLEMENT) if strand == "-" else base for base in snv[2:])
            if (chrom, start + 1, ref, alt) in called:
                pairs.append((snv, (chrom, start + 1, ref, alt)))
    before = answers(old, [pair[0] for pair in pairs])
    after = answers(folder / "db", [pair[1] for pair in pairs])
    outcomes: Counter[str] = Counter()
    for pair, first, second in zip(pairs, before, after, strict=True):
        if first[0].isdigit() or second[0].isdigit():
            outcomes["the same score" if first == second else "another score"] += 1
            if first != second:
                print(*pair, first, second)
        else:
            outcomes[f"no score: {first} on hg19, {second} on hg38"] += 1
    print(f"{len(pairs):,} SNVs are paired")
    for outcome, count in outcomes.most_common():
        print(f"{count:,}\t{outcome}")


if __name__ == "__main__":
    main(*(Path(argument).absolute() for argument in sys.argv[1:]))
