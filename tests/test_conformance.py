"""ONNX's node cases through `regraft run`. Pick some with -k, as in `-k "conv and not expanded"`.

A case that regraft cannot evaluate is skipped, and `-rs` prints the reasons.
"""

import pytest

from support.conformance import Outcome, all_outcomes, outcome_of, run_with_symbolic_shapes
from support.node_cases import all_node_cases


@pytest.mark.parametrize("case", all_node_cases(), ids=lambda case: case.name[len("test_") :])
def test_case(case):
    outcome, message = outcome_of(case)
    if outcome is Outcome.UNSUPPORTED:
        pytest.skip(message)
    run_with_symbolic_shapes(case)


def test_three_quarters_of_the_cases_pass():
    outcomes = list(all_outcomes().values())
    assert outcomes.count(Outcome.PASSED) >= 0.75 * len(outcomes)
