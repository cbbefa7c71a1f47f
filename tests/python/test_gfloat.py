"""gfloat implements the four finite rules independently."""

import pytest

import sraudit

gfloat = pytest.importorskip("gfloat")
formats = pytest.importorskip("gfloat.formats")


@pytest.mark.parametrize(
    ("mode", "rule"),
    [("StochasticFastest", "fastest"), ("StochasticFast", "fast"), ("Stochastic", "even"), ("StochasticOdd", "odd")],
)
def test_each_mode_is_identified_and_conforms_to_its_rule(mode, rule):
    def kernel(x, bits):
        e5m2 = formats.format_info_ocp_e5m2
        return gfloat.round_ndarray(e5m2, x.astype(float), gfloat.RoundMode[mode], srbits=bits, srnumbits=3)

    assert sraudit.audit(kernel, "bfloat16", "e5m2", random="bits:3", longest=2**21).identified == (rule, 3)
    sraudit.assert_conforms(
        kernel, "bfloat16", "e5m2", random="bits:3", expect=f"{rule}:3", layout="low", longest=2**21
    )
