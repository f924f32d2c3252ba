#!/bin/sh
{% include "settings/heading" %}
# Usage: sh {{ name }}.bed.bcftools.sh variants.vcf.gz -Oz -o scored.vcf.gz
# Adds the most damaging score under REF in each column. For a variant's own score, export the sites VCF.
# bcftools silently skips contigs with other names: this file has {{ "chr1, not 1" if chr else "no chr prefix" }}.
exec bcftools annotate --annotations "$(dirname "$0")/{{ name }}.bed.gz" \
  --columns CHROM,FROM,TO{% for column in columns %},REGSCORE_{{ column | upper }}{% endfor %} \
  --merge-logic {% for column in columns %}REGSCORE_{{ column | upper }}:{{ worst }}{{ "," if not loop.last }}{% endfor %} \
{% for column in columns %}
  --header-line '##INFO=<ID=REGSCORE_{{ column | upper }},Number=1,Type=Float,Description="Most damaging {{ column }} score of {{ name }} under REF">' \
{% endfor %}
  "$@"
