#!/bin/sh
{% include "settings/heading" %}
# Usage: sh {{ name }}.bigwig.vep.sh --cache -i variants.vcf.gz -o scored.txt
# Adds each track's scores. This follows VEP's documentation, and has not been run with VEP.
here=$(dirname "$0")
exec vep "$@" \
{% for column in columns %}
  --custom "file=$here/{{ name }}.{{ column }}.bw,short_name=regscore_{{ column }},format=bigwig,type=overlap,coords=0"{{ " \\" if not loop.last }}
{% endfor %}
