"""One module a file format. Each yields contig names and positions as the file has them."""
