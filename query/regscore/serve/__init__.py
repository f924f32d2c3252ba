"""A web server for one database: its release, a JSON API and a page that ranks a VCF."""
