"""The files that the command writes, read by parsers and a browser that are not ours."""

import hashlib
import html
import json
import os
import re
import shutil
import subprocess
import sysconfig
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import pytest
from markdown_it import MarkdownIt

HERE = Path(__file__).parent
SCHEMA = jsonschema.Draft202012Validator(json.loads((HERE / "../../docs/result.schema.json").read_text()))
FAILING = ["audit", "builtin:fastest:3", "--from", "bfloat16", "--to", "e5m2"]
PASSING = ["audit", "builtin:fastest:3", "--from", "bfloat16", "--to", "e5m2", "--expect", "fastest:3"]
HOSTILE = "=1+1 <img src=x onerror=alert(1)></pre> \"q\" 'a' ]]> | `b` *c* [d](e) &amp; {} #"
KERNEL = """
#include <stdint.h>
uint16_t cast(uint16_t x, uint32_t bits) { return (x + bits) >> 8; }
"""


@pytest.fixture(autouse=True)
def _installed_command(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)


def run(*words, status=None):
    done = subprocess.run(["sraudit", *words], capture_output=True, text=True, check=False, timeout=60)
    assert status is None or done.returncode == status, done.stderr
    return done


def stored(name, words, status=None):
    run(*words, "--json", name, status=status)
    return json.loads(Path(name).read_text())


def suite_of(*cases):
    blank = {"column": "c", "deviations": [], "error": "", "result": None}
    listed = [{**blank, "name": f"case {i}", "kernel": f"k{i}", **case} for i, case in enumerate(cases)]
    suite = {"schema": "sraudit-suite/1", "verdict": "fail", "name": "all", "cases": listed, "provenance": {}}
    Path("suite.json").write_text(json.dumps(suite))


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags |= {tag, *(name for name, _ in attrs)}

    def handle_data(self, data):
        self.text += data


def test_results_of_every_kind_follow_the_schema():
    audits = [
        "fastest:3 --from bfloat16 --to e5m2",
        "ideal --from binary32 --to e4m3 --random seed",
        "carry-lost --from binary64 --to binary16 --random bits:64",
        "sticky-adder --op add --from bfloat16 --to bfloat16 --random bits:16",
        "scale-floor --op block --from binary32 --to mxfp4 --random bits:24",
    ]
    names = [f"{i}.json" for i in range(len(audits))]
    for name, audit in zip(names, audits, strict=True):
        SCHEMA.validate(stored(name, ["audit", *f"builtin:{audit}".split(), "--effort", "quick"]))
    SCHEMA.validate(stored("matrix.json", ["report", *names], status=1))
    SCHEMA.validate(stored("changes.json", ["report", *names[:2]], status=0))
    assert not SCHEMA.is_valid({**json.loads(Path(names[0]).read_text()), "verdict": "maybe"})


def test_a_stored_result_gives_the_same_files():
    forms = ["json", "html", "markdown", "junit"]
    first = run(*FAILING, "--field", "ticket=a=b", *(f"--{form}=first.{form}" for form in forms), status=1)
    again = run("report", "first.json", *(f"--{form}=again.{form}" for form in forms), status=1)
    assert again.stdout == first.stdout
    for form in forms:
        assert Path(f"again.{form}").read_text() == Path(f"first.{form}").read_text()
        assert "a=b" in Path(f"first.{form}").read_text()


def test_a_users_text_stays_text():
    result = stored("result.json", FAILING)
    result |= {"kernel": HOSTILE, "notes": [HOSTILE, "\x1b\x00\uffff"], "provenance": {HOSTILE: HOSTILE}}
    result["checks"][2]["findings"][0] |= {"expected": HOSTILE, "replay": HOSTILE, "traceback": f"```\n{HOSTILE}"}
    result["figures"][0] |= {"title": HOSTILE, "x_label": HOSTILE, "rows": [HOSTILE]}
    Path("hostile.json").write_text(json.dumps(result))
    suite_of({"outcome": "fail", "result": result, "kernel": HOSTILE}, {"outcome": "error", "error": HOSTILE})
    markdown = MarkdownIt("commonmark").enable("table")
    for inputs, least in [(["hostile.json"], 7), (["suite.json"], 5), (["result.json", "hostile.json"], 4)]:
        run("report", *inputs, "--html", "out.html", "--markdown", "out.md", "--junit", "out.xml", status=1)
        for page in (Page(Path("out.html").read_text()), Page(markdown.render(Path("out.md").read_text()))):
            assert page.text.count(HOSTILE) >= least
            assert not page.tags & {"img", "onerror", "script", "em", "src"}
        assert HOSTILE in ElementTree.parse("out.xml").find(".//system-out").text


def test_junit_tells_known_deviations_from_failures():
    failing = stored("failing.json", FAILING)
    passing = stored("passing.json", PASSING)
    known = [{"check": one["id"], "reason": "3 bits", "occurred": True} for one in failing["checks"] if one["findings"]]
    suite_of(
        {"outcome": "fail", "result": failing},
        {"outcome": "deviates", "result": failing, "deviations": known},
        {"outcome": "stale", "result": passing, "deviations": [{**known[0], "occurred": False}]},
        {"outcome": "error", "error": "no such file"},
        {"outcome": "pass", "result": passing},
    )
    root = ElementTree.fromstring(run("report", "suite.json", "--junit", "-", status=1).stdout)
    assert [suite.get("failures") + suite.get("errors") for suite in root] == ["30", "00", "10", "01", "00"]
    assert int(root.get("tests")) == len(root.findall(".//testcase"))


def test_a_verdict_that_contradicts_what_is_under_it_is_refused():
    def complaint(document):
        Path("edited.json").write_text(json.dumps(document))
        return run("report", "edited.json", status=2).stderr

    result = stored("result.json", FAILING)
    assert "verdict is pass, and the checks make it fail" in complaint(result | {"verdict": "pass"})
    passed = [check | {"verdict": "pass"} for check in result["checks"]]
    assert "checks[2].verdict is pass" in complaint(result | {"verdict": "pass", "checks": passed})
    suite = stored("matrix.json", ["report", "result.json", "--matrix"], status=1) | {"verdict": "pass"}
    assert "verdict is pass, and the cases make it fail" in complaint(suite)
    for outcome in ("pass", "deviates", "inconclusive"):
        suite["cases"][0]["outcome"] = outcome
        assert f"cases[0].outcome is {outcome}" in complaint(suite)


def test_two_results_show_what_changed():
    stored("before.json", PASSING)
    stored("after.json", FAILING)
    changes = stored("changes.json", ["report", "before.json", "after.json"], status=1)
    assert {"what": "probability", "before": "pass", "after": "fail", "trend": "worse"} in changes["changes"]
    assert "contract" in [change["what"] for change in changes["setup"]]
    assert "Nothing changed" in run("report", "before.json", "before.json", status=0).stdout


def test_a_matrix_tells_contracts_apart():
    stored("declared.json", PASSING)
    stored("ideal.json", FAILING)
    cases = stored("matrix.json", ["report", "declared.json", "ideal.json", "--matrix"], status=1)["cases"]
    assert [case["column"].rpartition(", ")[2] for case in cases] == ["fastest:3", "ideal SR"]
    assert cases[0]["name"] != cases[1]["name"]


def test_an_inclusive_rule_is_drawn_without_error_under_its_contract():
    cast = ["builtin:tenstorrent", "--from", "binary32", "--to", "bfloat16", "--expect", "tenstorrent"]
    figures = stored("out.json", ["audit", *cast, "--effort", "quick"], status=0)["figures"]
    errors = next(figure for figure in figures if figure["id"] == "probability-error")
    assert set(errors["series"][0]["y"]) == {0}


def test_a_checkpoint_is_refused_when_an_imported_module_changes():
    Path("cast.py").write_text("from inner import cast\n")
    Path("inner.py").write_text("import tuning\ndef cast(x, bits):\n    return x\n")
    Path("tuning.py").write_text("SHIFT = 8\n")
    audit = ["audit", "cast.py:cast", "--from", "binary16", "--to", "e5m2", "--random", "bits:2", "--effort", "quick"]
    for _ in range(2):
        run(*audit, "--checkpoint", "saved", status=1)
    Path("tuning.py").write_text("SHIFT = 7\n")
    assert "other contents of the module tuning:" in run(*audit, "--checkpoint", "saved", status=2).stderr


@pytest.mark.parametrize("folder", ["home/zqalice/work", "home/zqalice/it's here", "scratch/zqalice"])
def test_no_file_names_the_user_and_the_replay_still_runs(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home/zqalice"))
    monkeypatch.setenv("USER", "zqalice")
    library = tmp_path / folder / "cast.so"
    library.parent.mkdir(parents=True)
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=KERNEL, text=True, check=True)
    cast = [f"{library}:cast", "--scalar", "--from", "binary16", "--to", "e5m2", "--random", "bits:4"]
    result = stored("out.json", ["audit", *cast, "--html", "out.html", "--markdown", "out.md", "--junit", "out.xml"])
    assert not [path for path in Path().glob("out.*") if "zqalice" in path.read_text()]
    assert result["provenance"]["kernel_sha256"] == hashlib.sha256(library.read_bytes()).hexdigest()
    replay = next(finding["replay"] for check in result["checks"] for finding in check["findings"])
    assert subprocess.run(replay, shell=True, capture_output=True, check=False).returncode == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["audit", "absent.so:f", "--from", "e4m3", "--to", "e2m1", "--html", "absent/a"], "give --html another file"),
        ([*FAILING, "--html", "a", "--junit", "./a"], "both write to"),
        ([*FAILING, "--json", "--markdown", "-"], "both write to standard output"),
        (["report", "good.json", "--html", "good.json"], "would overwrite the input"),
        ([*FAILING, "--field", "ticket"], "KEY=VALUE"),
        (["report", "short.json"], "cut short"),
        (["report", "damaged.json"], "checks[0].verdict is none of"),
        (["report", "huge.json"], "larger than 512 MiB"),
        (["report", "absent.json"], "cannot read"),
    ],
)
def test_bad_input_is_refused_in_one_line_and_loses_nothing(words, message):
    good = json.dumps({"schema": "sraudit/1", "verdict": "pass"})
    if "damaged.json" in words:
        Path("damaged.json").write_text(run(*FAILING, "--json").stdout.replace('"pass"', '"good"', 1))
    Path("good.json").write_text(good)
    Path("short.json").write_text(good[:-5])
    with Path("huge.json").open("w") as huge:
        huge.truncate(1 << 30)
    before = set(Path().iterdir())
    complaint = run(*words, status=2).stderr
    assert message in complaint
    assert complaint.count("\n") == 1
    assert (set(Path().iterdir()), Path("good.json").read_text()) == (before, good)


def test_a_page_stays_under_a_megabyte():
    result = stored("result.json", FAILING)
    suite_of(*[{"outcome": "fail", "result": result}] * 150, *[{"outcome": "error", "error": "<" * 300}] * 3000)
    result["checks"][2]["findings"] *= 2000
    result["figures"][0]["series"][0] |= {"x": list(range(50_000)), "y": [None, 1e308] * 20_000}
    result["notes"] = ["&" * 100_000] * 30
    Path("result.json").write_text(json.dumps(result))
    for name in ("result.json", "suite.json"):
        run("report", name, "--html", "out.html", "--markdown", "out.md", status=1)
        assert Path("out.html").stat().st_size < 1_000_000
        assert len(Path("out.md").read_text()) < 65_536


def test_profiles_compares_the_rules_and_counts_the_bits():
    page = run("profiles", "--from", "bfloat16", "--to", "e5m2", "--bits", "3", "--html", "-", status=0).stdout
    titles = [title.replace("\N{MINUS SIGN}", "-") for title in re.findall("<h3>(.*?)</h3>", page)]
    assert titles[:3] == ["fastest: mean bias -3/64", "fast: mean bias +1/64", "even: mean bias 0"]
    for source in ([], ["--from", "binary64"]):
        rules = stored("rules.json", ["profiles", *source, "--to", "e4m3", "--bits", "2", "--tolerance", "2^-8"])
        assert [rule["bits_for_worst"] for rule in rules["rules"]] == [8, 8, 8, 8]
        assert [rule["bits_for_mean"] for rule in rules["rules"]][1:] == [1, 1, 1]


def test_a_notebook_shows_the_report():
    sraudit = pytest.importorskip("sraudit")
    result = sraudit.Result.from_json(run(*FAILING, "--json").stdout).with_fields(board="<b>7")
    assert result.provenance["user.board"] == "<b>7"
    frame = result._repr_html_()
    assert Page(frame).tags == {"iframe", "title", "sandbox", "style", "srcdoc"}
    assert "Mean result" in html.unescape(frame)


@pytest.mark.skipif(shutil.which("chromium") is None, reason="there is no chromium")
def test_a_report_and_the_lab_work_in_a_browser(tmp_path):
    failing = stored("failing.json", [*FAILING, "--html", "report.html"])
    stored("passing.json", PASSING)
    run("report", "failing.json", "passing.json", "--matrix", "--html", "suite.html", status=1)
    model = stored("model.json", ["model", "--p", "0.25", "--n", "100", "--html", "lab.html"])
    driver = Path(shutil.copy(HERE / "drive_pages.html", tmp_path))
    browser = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={tmp_path}/profile"]
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    drive = ["--allow-file-access-from-files", "--virtual-time-budget=10000", "--dump-dom", driver.as_uri()]
    dom = subprocess.run([*browser, *offline, *drive], capture_output=True, text=True, check=True, timeout=120).stdout
    seen = json.loads(html.unescape(re.search('<pre id="seen">(.*?)</pre>', dom)[1]))
    assert seen.pop("stepped").startswith("1 of 4 go up with probability 32/81 ")
    assert seen == {
        "overflow": [0, 0, 0],
        "heading": "Fail builtin:fastest:3",
        "sections": ["Findings", "Checks", "What the kernel does", "Figures", "Provenance"],
        "figures": len(failing["figures"]),
        "brokenLinks": 0,
        "openedCase": True,
        "numbers": ["1/4", "3/1600", f"{model['berry_esseen']:.4g}", f"{model['cdf_distance']:.4g}"],
        "played": 4,
        "reset": -1,
        "certain": ["1", "0", "none", "none"],
        "problem": "p is a probability from 0 to 1, such as 0.25 or 1/3.",
    }
