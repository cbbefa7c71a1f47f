import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import kernels
from auditing import audit, only_finding

SCRIPTS = Path(sysconfig.get_path("scripts"))
CAST = ["--from", "binary32", "--to", "bfloat16", "--random", "bits:16", "--effort", "quick"]


@pytest.fixture(autouse=True)
def _installed_command(monkeypatch):
    monkeypatch.setenv("PATH", f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(Path(__file__).parent)


@pytest.fixture
def plain_command():
    if "SRAUDIT_BINARY" not in os.environ:
        pytest.skip("SRAUDIT_BINARY does not name the command that CMake builds")
    return os.environ["SRAUDIT_BINARY"]


def run(*words, **options):
    return subprocess.run(words, capture_output=True, text=True, check=False, **options)


def test_the_command_and_the_function_give_one_result():
    done = run("sraudit", "audit", "kernels.py:loses_nan", *CAST, "--json")
    assert done.returncode == 1
    command, function = json.loads(done.stdout), json.loads(audit(kernels.loses_nan).to_json())
    # This process has loaded more array libraries, and names their versions too.
    assert command.pop("provenance").items() <= function.pop("provenance").items()
    # Where the command names a flag, the function names a keyword.
    in_keywords = json.dumps(command).replace("--sum-length", "sum_length=").replace("--range 0:", "range='0:'")
    assert json.loads(in_keywords) == function


@pytest.mark.parametrize(
    ("kernel", "check"), [(kernels.loses_nan, "specials"), (kernels.raises_on_infinity, "execution")]
)
def test_a_replay_works_as_printed(kernel, check):
    finding = only_finding(audit(kernel), check)
    done = run(*shlex.split(finding.replay))
    assert done.returncode == 1
    assert finding.message in done.stdout


def test_what_a_kernel_prints_stays_out_of_the_report():
    done = run(sys.executable, "-m", "sraudit", "audit", "kernels.py:prints", *CAST, "--json")
    assert json.loads(done.stdout)["verdict"] == "pass"
    assert "chatter" in done.stderr


def test_only_the_child_loads_the_kernel_and_numpy():
    script = (
        "import sys, sraudit.__main__ as command; command.main(); sys.exit(len({'numpy', 'kernels'} & {*sys.modules}))"
    )
    done = run(sys.executable, "-c", script, "audit", "kernels.py:right", *CAST)
    assert done.stdout.startswith("PASS")
    assert done.returncode == 0


def test_a_kernel_in_a_package_imports_its_siblings(tmp_path):
    (tmp_path / "__init__.py").touch()
    shutil.copy(kernels.__file__, tmp_path)
    (tmp_path / "cast.py").write_text("from .kernels import right\n")
    assert run("sraudit", "audit", f"{tmp_path}/cast.py:right", *CAST).returncode == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("g = 1", "has no function 'f'"),
        ("import missing_package", "ModuleNotFoundError"),
        ("def f(", "SyntaxError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("def f(x): pass", "called as f(x, bits)"),
    ],
)
def test_a_kernel_that_cannot_be_loaded_gives_status_2(tmp_path, text, message):
    (tmp_path / "cast.py").write_text(text)
    done = run("sraudit", "audit", f"{tmp_path}/cast.py:f", *CAST)
    assert done.returncode == 2
    assert message in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    "kernel",
    [
        "import installed\ndef f(x, bits): return installed.to_e2m1(x, bits)",
        "def f(x, bits): import installed; return installed.to_e2m1(x, bits)",
        # A resumed run does not come by here again.
        "import os\ndef f(x, bits):\n if 'FIRST' in os.environ: import installed\n return x",
    ],
    ids=["at once", "in a call", "in the first run"],
)
def test_a_checkpoint_is_refused_once_an_installed_module_has_changed(tmp_path, kernel):
    (tmp_path / "site").mkdir()
    module = tmp_path / "site" / "installed.py"
    module.write_text("def to_e2m1(x, bits): return x\n")
    (tmp_path / "cast.py").write_text(f"import site; site.addsitedir({str(module.parent)!r})\n{kernel}\n")
    words = ["audit", "cast.py:f", "--from", "float16", "--to", "e2m1", "--random", "bits:1", "--checkpoint", "saved"]
    assert run("sraudit", *words, cwd=tmp_path, env=os.environ | {"FIRST": "1"}).returncode == 1
    assert "'saved' holds" in run(sys.executable, "-m", "sraudit", *words, cwd=tmp_path).stderr
    module.write_text(module.read_text() + "# The spot checks give the same results.\n")
    done = run("sraudit", *words, cwd=tmp_path)
    assert done.returncode == 2
    assert "was made with other contents of the module installed" in done.stderr


def test_a_hang_is_a_finding():
    done = run("sraudit", "audit", "kernels.py:sleeps", *CAST, "--timeout", "0.2", "--at", "1.5")
    assert "the kernel hangs" in done.stdout


def test_ctrl_c_gives_an_open_report_and_ends_the_child():
    words = ["sraudit", "audit", "kernels.py:sleeps", *CAST]
    with subprocess.Popen(
        words,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        command.stderr.readline()
        command.send_signal(signal.SIGINT)
        # The pipe closes once the child is gone too.
        assert command.stderr.read() == b""
        assert b"interrupted" in command.stdout.read()
    assert command.returncode == 3


def test_the_plain_command_hands_over_to_the_package(plain_command):
    assert run(plain_command, "audit", "kernels.py:right", *CAST).stdout.startswith("PASS")


@pytest.mark.parametrize("has_python", [False, True])
def test_the_plain_command_says_what_to_install(plain_command, tmp_path, has_python):
    if has_python:
        run(sys.executable, "-m", "venv", "--without-pip", tmp_path)
    done = run(plain_command, "audit", "kernels.py:right", *CAST, env={"PATH": str(tmp_path / "bin")})
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert "pip install" in line


def test_a_suite_is_handed_over_for_its_python_kernels_and_goes_on_without_the_package(plain_command, tmp_path):
    (tmp_path / "cast.py").write_text(Path("kernels.py").read_text())
    (tmp_path / "suite.toml").write_text(
        '[[case]]\nkernel = ["cast.py:right", "builtin:fastest:16"]\n'
        'from = "binary32"\nto = "bfloat16"\nrandom = "bits:16"\neffort = "quick"\n'
    )

    def outcomes(**options):
        done = run(plain_command, "suite", tmp_path / "suite.toml", "--json", **options)
        return done.returncode, [case["outcome"] for case in json.loads(done.stdout)["cases"]]

    assert outcomes() == (0, ["pass", "pass"])
    assert outcomes(env={"PATH": str(tmp_path)}) == (2, ["error", "pass"])


@pytest.mark.parametrize("streams", ["2>&-", "<&- >&- 2>&-", "2>/dev/full"])
def test_broken_streams_lose_neither_the_report_nor_the_verdict(tmp_path, streams):
    report = tmp_path / "result.json"
    command = shlex.join(["sraudit", "audit", "kernels.py:right", *CAST, "--json", str(report)])
    assert run("sh", "-c", f"{command} {streams}").returncode == 0
    assert json.loads(report.read_text())["verdict"] == "pass"
