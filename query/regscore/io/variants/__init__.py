"""The one reader of variant files: VCF, BCF and tables, as blocks of VCF records."""
