"""Block quantisers through the Python front."""

import runpy
from pathlib import Path

import pytest

import sraudit

EXAMPLES = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "python" / "quantisers.py"))


def test_gfloat_mxfp4_rounds_ideally_under_a_scale_that_clips():
    pytest.importorskip("gfloat")
    kernel = EXAMPLES["gfloat_mxfp4"]
    with pytest.raises(AssertionError, match="the scale rule floor leaves them past the top code"):
        sraudit.assert_conforms(kernel, "float32", "mxfp4", random="bits:32", effort="quick")
    sraudit.assert_conforms(kernel, "float32", "mxfp4", random="bits:32", effort="quick", scale_rule="floor")


@pytest.mark.parametrize(
    ("to", "options", "message"),
    [
        ("mxfp6", {}, "two MXFP6 formats"),
        ("e2m1", {"scale_rule": "floor"}, "is for a block quantiser"),
        ("mxfp4", {"op": "quantise"}, "chooses its own scales"),
        ("mxfp4", {"block": 2}, "from 4 to 65,536 elements"),
        ("uint8", {"block": 32}, "its elements are signed"),
    ],
)
def test_options_that_describe_no_quantiser_are_refused(to, options, message):
    with pytest.raises(ValueError, match=message):
        sraudit.audit(lambda x: x, "float32", to, random="hidden", **options)
