#!/bin/sh
{% include "settings/heading" %}
# Usage: sh {{ name }}.vcf.bcftools.sh variants.vcf.gz -Oz -o scored.vcf.gz
# The input must be bgzipped and indexed. Only SNVs get a score.
# bcftools silently skips contigs with other names: this file has {{ "chr1, not 1" if chr else "no chr prefix" }}.
exec bcftools annotate --annotations "$(dirname "$0")/{{ name }}.vcf.gz" \
  --columns INFO/REGSCORE,INFO/REGSCORE_PCT "$@"
