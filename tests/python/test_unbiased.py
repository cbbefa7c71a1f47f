import json
import subprocess
import sys

import numpy as np
import pytest

import sraudit

GRID = np.array([-6, -4, -3, -2, -1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 4, 6])
A, B = np.random.default_rng(0).standard_normal((2, 32, 32))


def fp4(x, u):
    scale = np.abs(x).max() / 6
    place = np.interp(x / scale, GRID, np.arange(15))
    return GRID[np.minimum(np.floor(place + u), 14).astype(int)] * scale


def product(a, b, generator):
    return fp4(a, generator.random(a.shape)) @ fp4(b, generator.random(b.shape))


def same(x):
    return x


def audit(*arguments, **options):
    return sraudit.audit_unbiased(*arguments, **{"budget": 2**23, **options})


def finding(result):
    assert result.verdict == "fail"
    (only,) = (one for check in result.checks.values() for one in check.findings)
    return only


def facts(result, name):
    return [fact.text for fact in result.facts if fact.id == name]


def test_a_product_of_independent_roundings_passes_with_its_variance_and_bound():
    result = audit(product, np.matmul, A, B)
    assert result.passed
    generator = np.random.default_rng(1)
    variance = np.var([product(A, B, generator) for _ in range(400)], axis=0).mean()
    assert next(fact.value for fact in result.facts if fact.id == "variance") == pytest.approx(variance, rel=0.05)
    assert "is ruled out" in str(result)
    assert "stays below SR's own noise" in result.matters
    assert sraudit.Result.from_json(result.to_json()) == result


def test_one_draw_for_both_factors_is_found_on_the_diagonal():
    def shared(a, seed):
        u = np.random.default_rng(seed).random(a.shape)
        return fp4(a, u) @ fp4(a, u).T

    found = finding(audit(shared, lambda a: a @ a.T, A))
    assert found.cause == "biased-mean"
    assert "on the diagonal" in found.message
    assert found.witness.indices[0] == found.witness.indices[1]


def test_a_wrong_gain_is_measured():
    found = finding(audit(lambda a, b, generator: 1.02 * product(a, b, generator), np.matmul, A, B))
    assert float(found.message.partition("%")[0]) == pytest.approx(2, abs=0.2)
    assert "outgrows" in found.matters


@pytest.mark.parametrize(("place", "words"), [(np.s_[5], "row 5"), (np.s_[:, 7], "column 7"), (np.s_[3, 4], "y[3, 4]")])
def test_a_local_bias_is_placed(place, words):
    def dithered(x, generator):
        y = np.floor(x + generator.random(x.shape))
        y[place] += 0.25
        return y

    assert words in finding(audit(dithered, same, 8 * A)).message


def test_an_ignored_seed_is_named():
    found = finding(audit(lambda x, seed: np.round(x), same, A))
    assert found.cause == "deterministic"
    assert "the seed is ignored" in found.message


def test_draws_from_elsewhere_than_the_seed_fail_streams():
    result = audit(lambda x, seed: np.floor(x + np.random.random(x.shape)), same, A)
    assert result.failed == ["streams"]


@pytest.mark.parametrize(
    "rare",
    [
        lambda x, generator: x * (generator.random(x.shape) < 1e-4) * 1e4,
        lambda x, generator: x * (generator.random() < 2e-3) * 500,
        lambda x, generator: x * generator.pareto(1.2, x.shape) * 0.2,
        lambda x, generator: x * generator.lognormal(-4.5, 3),
        lambda x, generator: np.floor(x * 1e-9 + generator.random(x.shape)) * 1e9,
        lambda x, generator: np.floor(x**9 + generator.random()) - x**9 + x,
    ],
)
def test_rare_large_outcomes_raise_no_alarm(rare):
    for seed in range(3):
        assert audit(rare, same, A, seed=seed).verdict != "fail"


def test_a_mean_that_cannot_be_bounded_is_no_pass():
    result = audit(lambda x, generator: np.floor(x + generator.random(x.shape)), same, 1e-9 * A)
    assert result.verdict == "inconclusive"


def test_the_scales_at_which_it_holds_are_told():
    def flushing(x, generator):
        return fp4(x, generator.random(x.shape)) * (np.abs(x).max() > 2**-10)

    (text,) = facts(audit(flushing, same, A), "scales")
    assert "2^-8 to 2^40" in text
    assert "at 2^-12 the result is all zero" in text
    assert finding(audit(flushing, same, A / 2**16)).cause == "returns-zero"


def test_each_of_several_results_is_judged_at_its_own_size():
    def both(a, b, generator):
        return {"large": 1e6 * product(a, b, generator), "small": 0.9 * fp4(b, generator.random(b.shape))}

    assert "y.small" in finding(audit(both, lambda a, b: {"large": 1e6 * a @ b, "small": b}, A, B)).message


def test_another_order_of_a_sum_is_no_bias():
    a, b = A.astype(np.float32), B.astype(np.float32)
    assert audit(lambda a, b: (b.T @ a.T / 3).T * 3, np.matmul, a, b).passed


def test_inputs_and_generators_are_left_as_they_were():
    def in_place(x):
        x += np.random.random(x.shape)
        return np.floor(x, out=x)

    x, state = A.copy(), np.random.get_state()[1].copy()
    assert audit(in_place, same, x).passed
    assert (x == A).all()
    assert (np.random.get_state()[1] == state).all()


def test_a_result_that_is_not_finite_fails():
    found = finding(audit(lambda x, generator: np.where(generator.random(x.shape) < 1e-4, np.nan, x), same, A))
    assert found.cause == "nan-in-range"


@pytest.mark.parametrize(
    ("f", "reference", "options", "words"),
    [
        (lambda x: 1 / 0, same, {}, "the function raises ZeroDivisionError"),
        (same, lambda x: x.missing, {}, "the reference raises AttributeError"),
        (lambda x: x[0], same, {}, r"the shape \[32\], and the reference in \[32, 32\]"),
        (lambda x, noise: x, same, {}, "needs 'noise'.*random='seed'"),
        (lambda x: None, same, {}, "return arrays"),
        (same, lambda x: x * np.inf, {}, "NaN or infinity"),
        (same, same, {"budget": 10}, "budget= must be at least"),
    ],
)
def test_what_cannot_be_audited_says_what_to_pass(f, reference, options, words):
    with pytest.raises(ValueError, match=words):
        audit(f, reference, A, **options)


def test_a_narrow_reference_hides_no_bias_and_causes_none():
    torch = pytest.importorskip("torch")
    a, b = torch.tensor(A).bfloat16(), torch.tensor(B).bfloat16()
    assert audit(lambda a, b: a.float() @ b.float(), torch.matmul, a, b).passed
    assert not audit(lambda a, b: a.float() @ b.float() * 1.001, torch.matmul, a, b)


def test_a_jax_function_gets_keys():
    jax = pytest.importorskip("jax")
    dither = jax.jit(lambda x, key: jax.numpy.floor(x + jax.random.uniform(key, x.shape)))
    assert audit(dither, same, jax.numpy.asarray(A)).passed


def test_dither_is_audited_by_its_mean_alone():
    def triangular(x, generator):
        return np.clip(np.round(x + generator.triangular(-1, 0, 1, x.shape)), -128, 127).astype(np.int8)

    assert "neighbors" in sraudit.audit(triangular, effort="quick", range=":100").failed
    assert sraudit.audit(triangular, effort="quick", expect="unbiased").passed


def test_an_outlier_does_not_hide_elements_that_are_always_zero():
    def flushed(x, generator):
        return np.where(x > 100, x * 2 * (generator.random(x.shape) < 0.5), 0)

    x = np.append(np.random.default_rng(0).standard_normal(4095), 1e4)
    assert sraudit.audit_unbiased(flushed, lambda x: x, x).verdict == "inconclusive"


def test_a_few_calls_that_miss_the_large_elements_show_no_bias_at_other_scales():
    def sampled(x, generator):
        return np.where(generator.random(x.shape) < 0.01, 100 * x, 0)

    x = np.random.default_rng(0).standard_t(2, 1024)
    (scales,) = (fact.text for fact in sraudit.audit_unbiased(sampled, lambda x: x, x).facts if fact.id == "scales")
    assert "2^-40 to 2^40, no gross bias shows, though noise would hide" in scales


def test_results_combine_into_one_named_report():
    results = {"right": audit(product, np.matmul, A, B), "nearest": audit(np.round, same, A, random="hidden")}
    report = sraudit.combine(results, name="release 7")
    assert (report.name, report.verdict) == ("release 7", "fail")
    assert [(case.kernel, case.outcome) for case in report.cases] == [("right", "pass"), ("nearest", "fail")]
    assert json.loads(report.to_json())["name"] in report.to_html()


def test_a_stored_function_beside_a_cast_is_combined_and_not_compared(tmp_path):
    files = [tmp_path / "function.json", tmp_path / "cast.json"]
    files[0].write_text(audit(np.round, same, A, random="hidden").to_json())
    files[1].write_text(sraudit.audit("builtin:ideal", "binary32", "e4m3", effort="quick").to_json())
    command = [sys.executable, "-m", "sraudit", "report", *files, "--json=-"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1, done.stderr
    assert [case["outcome"] for case in json.loads(done.stdout)["cases"]] == ["fail", "pass"]
