"""Questions about a whole database: `info`, `verify` and `diff`."""
