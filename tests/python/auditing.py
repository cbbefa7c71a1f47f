"""Short audits from binary32 to bfloat16."""

import sraudit


def audit(kernel, source="binary32", to="bfloat16", **options):
    return sraudit.audit(kernel, source, to, **{"random": "bits:16", "effort": "quick", **options})


def only_finding(result, check):
    assert result.failed == [check], str(result)
    (finding,) = result.checks[check].findings
    return finding
