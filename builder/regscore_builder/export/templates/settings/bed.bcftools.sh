#!/bin/sh
{% include "settings/heading" %}
# Usage: sh {{ name }}.bed.bcftools.sh variants.vcf.gz -Oz -o scored.vcf.gz
# Adds the highest score of each class under REF. For a score by ALT, export the sites VCF.
# bcftools silently skips contigs with other names: this file has {{ "chr1, not 1" if chr else "no chr prefix" }}.
exec bcftools annotate --annotations "$(dirname "$0")/{{ name }}.bed.gz" \
  --columns CHROM,FROM,TO,REGSCORE_TRANSITION,REGSCORE_TRANSVERSION \
  --merge-logic REGSCORE_TRANSITION:max,REGSCORE_TRANSVERSION:max \
{% for class in ("transition", "transversion") %}
  --header-line '##INFO=<ID=REGSCORE_{{ class | upper }},Number=1,Type=Float,Description="Highest {{ class }} score of {{ name }} under REF">' \
{% endfor %}
  "$@"
