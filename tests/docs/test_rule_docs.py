"""The pages about rules are true: their commands run, their rules pass, their lists are whole."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import textwrap

import jsonschema
import pytest
import yaml

from support import EXAMPLE, ROOT

REFERENCE = (ROOT / "docs/rules.md").read_text()
SCHEMA = json.loads((ROOT / "docs/rules.schema.json").read_text())


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE)


def as_pattern(transcript):
    """A line `...` stands for any lines, and a decimal or a count of variations for any other."""
    pattern = re.sub(r"(\\-)?\d+\\\.\d+", r"-?\\d+\\.\\d+", re.escape(transcript))
    pattern = re.sub(r"\d+(?=\\ variations)", r"\\d+", pattern)
    return pattern.replace(re.escape("\n...\n"), r"\n(.*\n)*")


def test_the_tutorial_runs_as_it_is_written(regraft):
    commands = 0
    for language, text in blocks((ROOT / "docs/first-rule.md").read_text()):
        first, rest = text.split("\n", 1)
        if language == "yaml":
            (regraft.folder / first.removeprefix("# ")).write_text(text)
            continue
        arguments = shlex.split(first.removeprefix("$ regraft "))
        done = regraft(*arguments, status=int("FAILED" in rest), stderr=subprocess.STDOUT)
        assert re.fullmatch(as_pattern(rest), done.stdout), done.stdout
        commands += 1
    assert commands == 4


def test_the_rules_in_the_reference_pass_their_tests(regraft):
    text = "\n".join(text for language, text in blocks(REFERENCE) if language == "yaml")
    (regraft.folder / "reference.yaml").write_text(text)
    shutil.copy(EXAMPLE, regraft.folder)
    assert "unchecked" not in regraft("rules", "test", "reference.yaml", "--guards").stdout
    jsonschema.validate(yaml.safe_load(text), SCHEMA)


def test_the_rule_for_contributors_passes_its_tests(regraft):
    rule = re.search(r"```yaml\n(.*?) *```", (ROOT / "CONTRIBUTING.md").read_text(), re.DOTALL)[1]
    (regraft.folder / "even.yaml").write_text(textwrap.dedent(rule))
    assert "unchecked" not in regraft("rules", "test", "even.yaml", "--guards").stdout


def test_the_reference_lists_the_built_in_functions():
    sources = "".join(path.read_text() for path in ROOT.glob("engine/match/builtins/*.c"))
    section = REFERENCE.split("### Built-in functions")[1].split("\n## ")[0]
    listed = "".join(re.findall(r"^\| (`.*?) \| ", section, re.MULTILINE))
    assert set(re.findall(r"`(\w+)\(", listed)) == set(re.findall(r'\{"(\w+)", \d', sources))


def test_the_catalogue_is_up_to_date(tmp_path):
    page = tmp_path / "catalogue.md"
    subprocess.run([sys.executable, ROOT / "scripts/write_catalogue.py", page], check=True)
    is_current = page.read_text() == (ROOT / "docs/catalogue.md").read_text()
    assert is_current, "run scripts/write_catalogue.py"


def test_the_shipped_files_follow_the_schema():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    for path in ROOT.glob("rules/**/*.yaml"):
        jsonschema.validate(yaml.safe_load(path.read_text()), SCHEMA)


RULE = "rule: r, match: Relu(x), emit: x"


@pytest.mark.parametrize(
    ("kind", "entry"),
    [
        ("rule", f"{RULE}, zzzz: 1"),
        ("case", "rule: r, cases: [{zzzz: 1}]"),
        ("model", f"{RULE}, models: [{{zzzz: 1}}]"),
        ("form", "define: F(x), forms: [{zzzz: 1}]"),
        ("operator", "operator: a.F(x), zzzz: 1"),
        ("output", "operator: a.F(x), outputs: [{zzzz: 1}]"),
        ("target", "target: t, zzzz: 1"),
    ],
)
def test_the_schema_and_the_loader_know_the_same_keys(regraft, kind, entry):
    text = f"- {{{entry}}}"
    (regraft.folder / "odd.yaml").write_text(text)
    message = regraft("rules", "list", "--rules", "odd.yaml", status=2).stderr
    keys = re.search(r"expected one of: (.*)", message)[1].split(", ")
    assert keys == list(SCHEMA["definitions"][kind]["properties"])
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(text), SCHEMA)
