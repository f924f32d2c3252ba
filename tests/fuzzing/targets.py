"""Variants and regions as they are typed."""

from fuzzing.variant_files import store_in
from regscore.lookup.regions import region_frames
from regscore.lookup.single import score_variant
from regscore.lookup.targets import Variant, intervals_of, parse_target

SEEDS = [b"chr1:1,001-2,000", b"1-1-T-G", b"chr1:g.5NN>N", b"2:10-400:N:<DEL:ME>", b"APP", b"MT"]


def parse(data, folder):
    store, target = store_in(folder), parse_target(data.decode(errors="surrogateescape"))
    if isinstance(target, Variant):
        score_variant(store, *target)
    else:
        list(region_frames(store, intervals_of(store, target)))
