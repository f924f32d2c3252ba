import bbi
import pysam

import regscore
from regscore_builder.pipeline import build
from regscore_builder.runtime.workers import Workers

SCAFFOLDS = 100_000
FAR = (1 << 29) + 1000  # past what a .tbi index can hold

RECIPE = """\
name = "odd"
genome = { assembly = "odd1", sizes = "sizes.txt" }
regions = { include = ["peaks"] }
features = { height = { source = "peaks", op = "max", field = "score" } }
training = { positives = "positives", controls = "controls", sampling = "all" }
model = { trees = 5 }

[sources]
peaks = { path = "peaks.bed" }
positives = { path = "positives.txt" }
controls = { path = "controls.txt" }
"""


def test_many_scaffolds_a_huge_contig_an_empty_one_and_one_base_regions(tmp_path):
    scaffolds = [f"scaffold_{number}" for number in range(SCAFFOLDS)]
    files = {
        "recipe.toml": [RECIPE],
        "sizes.txt": [f"huge\t{2 * FAR}", "empty\t500", *(f"{name}\t50" for name in scaffolds)],
        "peaks.bed": [
            f"huge\t{FAR}\t{FAR + 20}\t.\t9",
            f"huge\t{FAR + 20}\t{FAR + 40}\t.\t1",
            *(f"{name}\t49\t50\t.\t{9 if at % 2 else 1}" for at, name in enumerate(scaffolds)),
        ],
        "positives.txt": [f"huge\t{FAR + at}\t.\tA\tG" for at in range(1, 21)],
        "controls.txt": [f"huge\t{FAR + at}\t.\tA\tG" for at in range(21, 41)],
    }
    for name, lines in files.items():
        (tmp_path / name).write_text("\n".join(lines) + "\n")
    build(tmp_path / "recipe.toml", tmp_path / "db", Workers(), report=False)

    db = regscore.open(tmp_path / "db")
    assert db.store.positions == SCAFFOLDS + 40
    assert db.lookup(scaffolds, *([each] * SCAFFOLDS for each in (50, "A", "G")))[
        "score"
    ].tolist() == [0, 1] * (SCAFFOLDS // 2)
    assert db.score("empty", 5, "A", "G").status == "outside_regions"
    # The flank after a contig's last base is not the next contig's.
    assert db.score("scaffold_0", 50, "A", "AT").score == 0

    bed = tmp_path / "db/downloads/odd.bed.gz"
    with pysam.TabixFile(str(bed), index=f"{bed}.csi") as table:
        assert list(table.fetch("huge", FAR, FAR + 1)) == [
            f"huge\t{FAR}\t{FAR + 20}\t1.0000\t1.0000"
        ]
    with bbi.open(str(tmp_path / "db/downloads/odd.transition.bw")) as track:
        assert track.fetch("scaffold_99999", 49, 50).tolist() == [1]
        assert track.fetch("huge", FAR + 19, FAR + 21).tolist() == [1, 0]
