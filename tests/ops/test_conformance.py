"""ONNX's node cases through `regraft run`. Pick some with -k, as in `-k "conv and not expanded"`.

A case that regraft cannot evaluate is skipped, and `-rs` prints the reasons.
"""

import os

import pytest

from support.conformance import Outcome, Outcomes, run_with_symbolic_shapes
from support.node_cases import all_node_cases
from support.operator_table import PAGE, operator_table


@pytest.fixture(scope="session")
def outcomes(tmp_path_factory):
    own = tmp_path_factory.getbasetemp()
    return Outcomes((own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "outcomes")


@pytest.mark.parametrize("case", all_node_cases(), ids=lambda case: case.name[len("test_") :])
def test_case(outcomes, case):
    outcome, message = outcomes.run(case)
    if outcome is Outcome.UNSUPPORTED:
        pytest.skip(message)
    run_with_symbolic_shapes(case)


@pytest.mark.release_only
def test_three_quarters_of_the_cases_pass(outcomes):
    results = list(outcomes.all().values())
    assert results.count(Outcome.PASSED) >= 0.75 * len(results)


@pytest.mark.release_only
def test_the_operator_table_is_current(outcomes):
    assert PAGE.read_text() == operator_table(outcomes.all()), "run scripts/update-operator-table"
