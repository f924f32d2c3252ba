"""Limits that several readers share. Each is far above what real files hold."""

MAX_LINE_BYTES = 64 << 20  # a VCF row of 500,000 samples is about 20 MB
MAX_ALTS = 10_000
MAX_ALLELE_LENGTH = 10_000_000
MAX_CONTIGS = 1 << 22
MAX_CONTIG_NAME_BYTES = 255  # all that a 2bit file can hold
MAX_CONTIG_LENGTH = (1 << 32) - 1  # bigWig's coordinates are 32-bit
MAX_HEADER_LINES = 1_000_000  # a VCF's contig lines aside
MAX_REPEATS = 32  # a row for each ALT may repeat so many times the bytes of their record
