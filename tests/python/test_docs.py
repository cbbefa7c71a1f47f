"""Runs the manual's commands as they are printed, each page in a folder with the files that it names.

A command is a line of an `sh` block, or code in a sentence that starts with a program and holds no placeholder. Each is
run here, unless NOT_RUN says why not. One that needs torchao is run where that is installed.
"""

import importlib.util
import os
import re
import shutil
import signal
import subprocess
import sysconfig
import time
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LIBRARIES = {"libcast.so": "cast.c", "libmxfp4.so": "mxfp4.c", "libsr.so": "arithmetic.c"}

# By a pattern for "PAGE: COMMAND".
NOT_RUN = {
    r"^gpu\.md": "needs a GPU",
    r"^field\.md": "needs gigabytes of third-party packages",
    r": srun ": "needs Slurm",
    r": (python )?bench/|: build/bin/verdicts|--target benchmarks": "a benchmark, which takes minutes",
    r": (scripts/(quickstart|test|install-packages)|cmake -S \. )": "builds sraudit, as scripts/test has done",
    r": scripts/sanitize": "builds sraudit again, and takes half an hour",
    r": pip (install|wheel) (\.|pytest)": "scripts/test-python builds and installs the wheel, and runs the example",
    r"cmake --install": "scripts/test-examples installs the build and uses it",
}
MEANT_TO_FAIL = r"audit builtin:(fastest:[36]|scale-floor)|quantisers\.py|report result\.json( --|$)"


def blocks_of(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands_of(page):
    lines = "".join(blocks_of(page, "(?:sh|bash|shell|console)")).replace("\\\n", "").splitlines()
    program = r"sraudit \w+|cmake|ctest|pip|pytest|python3?|mpirun|srun|nvcc|cc|c\+\+|(?:scripts|bench|build)/[\w/-]+"
    in_sentences = re.findall(rf"`((?:{program}) [^`\n]+)`", page.read_text())
    return [line for line in lines if line.strip() and not line.startswith("#")] + [
        command for command in in_sentences if not re.search(r" [A-Z]{3,}\b|\.\.\.", command)
    ]


def commands_to_run(page):
    return [
        command
        for command in commands_of(page)
        if not any(re.search(pattern, f"{page.name}: {command}") for pattern in NOT_RUN)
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


def start_proof(command, folder, environment):
    """A proof on many ranks takes days, so it is stopped once its checkpoint holds some work."""
    relay = Path(os.environ.get("SRAUDIT_BINARY", "sraudit")).with_name("sraudit-mpi")
    if not shutil.which("mpirun") or not relay.is_file():
        pytest.skip("needs mpirun, and sraudit-mpi beside SRAUDIT_BINARY")
    on_one_machine = {
        "PATH": f"{relay.parent}{os.pathsep}{environment['PATH']}",
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_oob_tcp_if_include": "lo",
    }
    checkpoint = folder / re.search(r"--checkpoint (\S+)", command)[1]
    deadline = time.monotonic() + 120
    with subprocess.Popen(f"exec {command}", shell=True, cwd=folder, env=environment | on_one_machine) as proof:
        try:
            while not checkpoint.exists() or b"enumeration" not in checkpoint.read_bytes():
                assert proof.poll() is None, command
                assert time.monotonic() < deadline, command
                time.sleep(0.1)
        finally:
            proof.send_signal(signal.SIGTERM)


@pytest.mark.parametrize("page", list(filter(commands_to_run, PAGES)), ids=lambda page: page.name)
def test_every_command_runs_and_only_those_on_faulty_kernels_fail(page, tmp_path):
    folder = folder_for(page, tmp_path)
    environment = os.environ | {
        "PATH": f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}",
        "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
    }
    for command in commands_to_run(page):
        if command.startswith("mpirun "):
            start_proof(command, folder, environment)
        elif "torchao" not in command or importlib.util.find_spec("torchao"):
            ran = subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True, text=True)
            status = 1 if re.search(MEANT_TO_FAIL, command) else 0
            assert ran.returncode == status, f"{command}\n{ran.stdout}{ran.stderr}"


@pytest.mark.parametrize("pattern", NOT_RUN)
def test_every_reason_not_to_run_a_command_is_needed(pattern):
    assert any(re.search(pattern, f"{page.name}: {command}") for page in PAGES for command in commands_of(page))


def test_the_page_on_unbiased_functions_runs():
    exec("".join(blocks_of(ROOT / "docs" / "unbiased.md", "python")), {})


def test_the_page_on_optimisers_runs():
    names = {}
    exec("".join(blocks_of(ROOT / "docs" / "optimizers.md", "python")), names)
    causes = {finding.cause for check in names["result"].checks.values() for finding in check.findings}
    assert causes == {"stuck-state", "lost-updates", "lost-decay"}


def test_the_python_page_runs():
    kernel, *others = blocks_of(ROOT / "docs" / "python.md", "python")
    names = {}
    exec(kernel, names)
    names["test_rounding"]()
    x, words = np.full(4, 1.001, np.float32), np.arange(4, dtype=np.uint32)
    names |= {"x": x, "words": words, "y": names["to_bfloat16"](x, np.random.default_rng(1))}
    exec("".join(others), names)
