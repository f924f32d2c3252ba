#!/bin/sh
{% include "settings/heading" %}
# Usage: sh {{ name }}.vcf.vep.sh --cache -i variants.vcf.gz -o scored.txt
# Only SNVs get a score. This follows VEP's documentation, and has not been run with VEP.
here=$(dirname "$0")
exec vep "$@" \
  --custom "file=$here/{{ name }}.vcf.gz,short_name=regscore,format=vcf,type=exact,coords=0,fields=REGSCORE%REGSCORE_PCT"
