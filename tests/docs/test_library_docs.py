"""The pages on the library, the package and reports say what is so."""

import re

import pytest

from support import ROOT
from support.manual import code_blocks, run_examples


@pytest.mark.parametrize(
    "page", ["python.md", "reports.md", "migrating.md", "deploying.md", "float16.md"]
)
def test_the_examples_run(page, tmp_path):
    run_examples(page, tmp_path)


def test_the_c_page_shows_the_example_that_is_built():
    assert code_blocks("c-api.md", "c") == [(ROOT / "examples/optimize.c").read_text()]


def test_the_c_page_names_every_function():
    functions = re.findall(r"^RG_API [^(]*?(\w+)\(", (ROOT / "api/regraft.h").read_text(), re.M)
    page = (ROOT / "docs/c-api.md").read_text()
    assert "rg_optimize" in functions
    assert [f for f in functions if f"`{f}`" not in page and not f.endswith("_free")] == []


def test_the_options_set_beside_other_tools_exist(regraft):
    rows = re.findall(r"^\|.*\|(.*)\|$", (ROOT / "docs/migrating.md").read_text(), re.M)
    ours = " ".join(rows)
    known = regraft("optimize", "--help").stdout + regraft("verify", "--help").stdout
    assert {*re.findall(r"--\w[\w-]+", ours)} <= {*re.findall(r"--\w[\w-]+", known)}
    assert {*re.findall(r"--skip ([a-z-]+)", ours)} <= {*regraft("rules", "list").stdout.split()}
