"""Reading users' files and writing results. Nothing here knows what a database is."""
