"""Runs the `sraudit` commands of the manual as they are printed, each page in a folder with the files that it names."""

import importlib.util
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# These need a GPU, and ten third-party packages.
ELSEWHERE = {"gpu.md", "field.md"}
LIBRARIES = {"libcast.so": "cast.c", "libmxfp4.so": "mxfp4.c", "libsr.so": "arithmetic.c"}


def blocks_of(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands_of(page):
    lines = "".join(blocks_of(page, "sh")).replace("\\\n", "").splitlines()
    return [line for line in lines if line.startswith(("sraudit ", "python3 "))]


PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if page.name not in ELSEWHERE and commands_of(page)
]


def folder_for(page, scratch):
    examples = shutil.copytree(ROOT / "examples", scratch / "examples")
    folder = examples / {"pipe.md": "pipe", "captures.md": "pipe", "suites.md": "suite"}.get(page.name, "python")
    if page.name == "python.md":
        (folder / "cast.py").write_text(blocks_of(page, "python")[0])
    for library, source in LIBRARIES.items():
        if library in page.read_text():
            subprocess.run(
                ["cc", "-O2", "-shared", "-fPIC", examples / "c-library" / source, "-o", folder / library, "-lm"],
                check=True,
            )
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_runs_and_only_those_on_faulty_kernels_fail(page, tmp_path):
    folder = folder_for(page, tmp_path)
    environment = os.environ | {
        "PATH": f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}",
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
    }
    for command in commands_of(page):
        if "torch" in command and importlib.util.find_spec("torchao") is None:
            continue
        ran = subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True, text=True)
        fails = re.search(r"audit builtin:(fastest:3|scale-floor)|quantisers\.py|report result\.json( --|$)", command)
        assert ran.returncode == (1 if fails else 0), f"{command}\n{ran.stdout}{ran.stderr}"
