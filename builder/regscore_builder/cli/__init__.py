"""The commands that make databases. They join `regscore` through an entry point."""
