from itertools import islice

import pytest

from fuzz import TARGETS, fuzz


@pytest.mark.parametrize("name", TARGETS)
def test_mutated_input_is_read_or_refused_with_a_message(name, tmp_path):
    failures = [(data, failure) for data, failure in islice(fuzz(name, tmp_path), 150) if failure]
    assert failures == []
