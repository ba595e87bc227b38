"""pyproject.toml admits the versions that kvis is tested with, and none that is known to fail."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
GROUPS = PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()
REQUIREMENTS = (Requirement(line) for group in GROUPS for line in group)
ALLOWED = {canonicalize_name(each.name): each.specifier for each in REQUIREMENTS}


@pytest.mark.parametrize(
    ("name", "version"),
    [
        ("pillow", "10.4.0"),  # kvis takes colour images for grey or damaged
        ("transformers", "5.4.0"),  # can run a model's code despite trust_remote_code=False
        ("transformers", "5.17.0"),  # its image processors need torchvision
        ("pyside6-essentials", "6.12.0"),  # aborts Python 3.11
    ],
)
def test_a_version_that_fails_is_refused(name, version):
    assert version not in ALLOWED[name]


def test_the_pinned_versions_are_allowed():
    lines = (ROOT / "packaging/constraints.txt").read_text("utf-8").splitlines()
    pins = dict(line.split("==") for line in lines if "==" in line)
    direct = {name: pin for raw, pin in pins.items() if (name := canonicalize_name(raw)) in ALLOWED}
    assert {name: pin for name, pin in direct.items() if pin not in ALLOWED[name]} == {}
    assert {"torch", "pillow", "transformers"} <= direct.keys()
