"""Where the shipped definitions live, and which of them users may count on."""

import re
from pathlib import Path

import pytest
import yaml

from support import ROOT

FILES = {
    path.relative_to(ROOT / "rules").as_posix(): yaml.load(path.read_text(), yaml.BaseLoader)
    for path in sorted(ROOT.glob("rules/**/*.yaml"))
}


def signatures(files):
    return {entry["define"] for file in files for entry in FILES[file] if "define" in entry}


def defined(files):
    return {signature.partition("(")[0] for signature in signatures(files)}


def called(part):
    if isinstance(part, str):
        return set(re.findall(r"(?<![.\w])(\w+)\(", part))
    if isinstance(part, dict):
        part = [value for key, value in part.items() if key != "doc"]
    return set().union(*map(called, part))


@pytest.mark.parametrize("file", FILES)
def test_a_file_uses_only_its_own_definitions_and_the_shared_ones(file):
    shared = [other for other in FILES if other.startswith("definitions/")]
    foreign = defined(FILES) - defined([file, *shared])
    assert not called(FILES[file]) & foreign, "move it to rules/definitions/"


def test_released_definitions_keep_their_names_and_parameters():
    _comment, *released = (
        Path(__file__).with_name("released_definitions.txt").read_text().splitlines()
    )
    built_in = [file for file in FILES if not file.startswith("packs/")]
    assert not set(released) - signatures(built_in)
