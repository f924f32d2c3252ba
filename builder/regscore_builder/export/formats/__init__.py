"""File formats, written in parts: workers encode and compress, one writer appends and indexes."""
