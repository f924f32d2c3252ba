from importlib import import_module
from itertools import islice

import pytest

from fuzz import TARGETS, accepted_by, fuzz


@pytest.mark.parametrize("name", TARGETS)
def test_mutated_input_is_read_or_refused_with_a_message(name, tmp_path):
    failures = [(data, failure) for data, failure in islice(fuzz(name, tmp_path), 150) if failure]
    assert failures == []


@pytest.mark.parametrize("name", TARGETS)
def test_every_seed_is_read_and_every_reader_reads_a_seed(name, tmp_path):
    target = import_module(f"fuzzing.{name}")
    outcomes = [accepted_by(target, seed, tmp_path) for seed in target.SEEDS]
    refused = [
        seed for seed, each in zip(target.SEEDS, outcomes, strict=True) if not any(each.values())
    ]
    assert refused == []
    used = {reader for each in outcomes for reader, accepted in each.items() if accepted}
    assert used == set().union(*outcomes)
