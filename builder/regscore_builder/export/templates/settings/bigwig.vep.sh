#!/bin/sh
{% include "settings/heading" %}
# Usage: sh {{ name }}.bigwig.vep.sh --cache -i variants.vcf.gz -o scored.txt
# Adds both classes' scores. This follows VEP's documentation, and has not been run with VEP.
here=$(dirname "$0")
exec vep "$@" \
  --custom "file=$here/{{ name }}.transition.bw,short_name=regscore_transition,format=bigwig,type=overlap,coords=0" \
  --custom "file=$here/{{ name }}.transversion.bw,short_name=regscore_transversion,format=bigwig,type=overlap,coords=0"
