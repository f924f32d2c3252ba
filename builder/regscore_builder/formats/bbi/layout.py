"""What the reader and the writer of version 4 agree on."""

import struct

BIGWIG, BIGBED = 0x888FFC26, 0x8789F2EB
BIGWIG_MAGIC, BIGBED_MAGIC = (struct.pack("<I", magic) for magic in (BIGWIG, BIGBED))
CONTIG_TREE, BLOCK_TREE = 0x78CA8C91, 0x2468ACE0
CONTIG_TREE_HEADER_BYTES, BLOCK_TREE_HEADER_BYTES = 32, 48

# Magic, version, zoom levels; where the contigs, the data and its index lie; a bigBed's field
# counts; where its autoSql and the summary lie; the largest unpacked block; a reserved word.
HEADER = struct.Struct("<IHHQQQHHQQIQ")
ZOOM_HEADER = struct.Struct("<IIQQ")
SUMMARY = struct.Struct("<Q4d")
NODE = struct.Struct("<?xH")  # whether it is a leaf, and how many items follow

# A bigWig's block is one section: contig, start, end, step, span, kind and count, then its items.
SECTION_HEADER_WORDS = 6
BED_GRAPH, VARIABLE_STEP, FIXED_STEP = 1, 2, 3
