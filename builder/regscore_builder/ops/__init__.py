"""The ops: how the records, signals or bases at a position become one number."""
