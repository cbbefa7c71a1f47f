"""Results that a released version stored."""

import json
from pathlib import Path

import pytest

from sraudit import Result, SuiteResult

RELEASED = Path(__file__).parents[1] / "released"


def assert_holds(result, stored):
    assert json.loads(result.to_json()) == stored
    assert (result.verdict, result.provenance) == (stored["verdict"], stored["provenance"])
    assert {check.id: [finding.message for finding in check.findings] for check in result.checks.values()} == {
        check["id"]: [finding["message"] for finding in check["findings"]] for check in stored["checks"]
    }
    assert str(result).startswith(stored["verdict"].upper())


@pytest.mark.parametrize("name", ["cast", "hidden", "add", "block"])
def test_a_result_opens_whole(name):
    text = (RELEASED / f"{name}.json").read_text()
    assert_holds(Result.from_json(text), json.loads(text))
    with pytest.raises(ValueError, match="which Result reads"):
        SuiteResult.from_json(text)


def test_a_suite_opens_whole():
    text = (RELEASED / "suite.json").read_text()
    suite = SuiteResult.from_json(text)
    assert suite
    assert suite.to_junit().count("<testsuite ") == len(suite.cases)
    for case, stored in zip(suite.cases, json.loads(text)["cases"], strict=True):
        assert (case.name, case.outcome) == (stored["name"], stored["outcome"])
        assert [known._asdict() for known in case.deviations] == stored["deviations"]
        assert_holds(case.result, stored["result"])
    with pytest.raises(ValueError, match="which SuiteResult reads"):
        Result.from_json(text)


def test_a_pass_with_failed_checks_is_refused():
    suite = json.loads((RELEASED / "suite.json").read_text())
    deviating = next(case for case in suite["cases"] if case["outcome"] == "deviates")
    with pytest.raises(ValueError, match="verdict is pass, and the checks make it fail"):
        Result.from_json(json.dumps(deviating["result"] | {"verdict": "pass"}))
    deviating["outcome"] = "pass"
    with pytest.raises(ValueError, match="outcome is pass"):
        SuiteResult.from_json(json.dumps(suite))
