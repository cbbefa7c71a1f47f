"""Options that are left out."""

import functools
import json
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import kernels
import sraudit
from frames import caller_of, frame_of, mixed
from sraudit._inference import infer


def cast(x, seed):
    noise = np.random.default_rng(seed).integers(2**16, size=x.shape, dtype=np.uint32)
    return kernels.right(x, noise).astype(ml_dtypes.bfloat16)


def inferred(kernel, **given):
    given = {"--" + name.replace("_", "-"): value for name, value in given.items()}
    return {option[2:]: value for option, value, _ in infer(kernel, given)}


def test_a_function_needs_no_option_and_the_report_says_what_was_inferred():
    result = sraudit.assert_conforms(cast, effort="quick")
    (fact,) = [fact for fact in result.facts if fact.id == "inferred"]
    assert "to='bfloat16' (from the result's dtype)" in fact.text
    assert "random='seed' (from its parameter seed)" in fact.text
    assert "--from float32 --to bfloat16 --random seed" in json.loads(result.to_json())["provenance"]["command"]


@pytest.mark.parametrize(
    ("kernel", "random"),
    [
        (lambda x: cast(x, 1), "hidden"),
        (lambda x, bits=16: cast(x, bits), "hidden"),
        (functools.partial(cast, seed=1), "hidden"),
        (lambda x, scale=1, *, seed: cast(x * scale, seed), "seed"),
        (lambda offset, x, seed: cast(x, seed + offset), "seed+offset"),
        (lambda rng, x: cast(x, rng.integers(9)), "generator"),
        (lambda x, generator, seed=0: cast(x, generator.integers(9)), "generator"),
    ],
)
def test_randomness_is_told_by_the_parameters(kernel, random):
    assert inferred(kernel) == {"from": "float32", "to": "bfloat16", "random": random, "array": "numpy"}


def test_a_parameter_that_is_not_named_for_it_takes_randomness_by_position():
    seen = []
    caller = caller_of(lambda x, s, seed=3: seen.append((s, seed)) or x, random="seed")
    caller.call(frame_of(caller, mixed(2), seed=7))
    assert seen == [(7, 3)]


def test_integers_near_the_inputs_are_values():
    assert inferred(lambda x: np.floor(x).astype(np.int8))["to"] == "int8"


def test_a_kernel_that_takes_only_matrices_is_tried_on_one():
    assert inferred(lambda x, seed: cast(x[:, :], seed))["to"] == "bfloat16"


def test_a_kernel_that_returns_none_is_in_place():
    def kernel(x, seed):
        x[...] = cast(x, seed)

    assert "in-place" in inferred(kernel, to="bfloat16")


@pytest.mark.parametrize(
    ("kernel", "advice"),
    [
        (kernels.right, "say how many, as in random='bits:16'"),
        (lambda x, noise: x, "the kernel needs 'noise'"),
        (kernels.seeded, "returns float32, which does not tell the format that it rounds to: add to="),
        (lambda x: x.astype(ml_dtypes.float8_e5m2).astype(np.float16), "returns float16, which does not tell"),
        (lambda x, seed: cast(x, seed).view(np.uint16), "uint16 that may be codes"),
        (lambda x: x.astype(ml_dtypes.float4_e2m1fn).view(np.uint8), "uint8 that may be codes"),
        (lambda x: x.clip(-8, 7).astype(np.int8), "or of a narrower format"),
        (lambda x: x[::2].astype(np.uint8), "pack='low-first'"),
        (lambda x: None, "returns None and leaves x as it was"),
        (lambda x: 1 / 0, "on numpy arrays it raises ZeroDivisionError"),
    ],
)
def test_what_cannot_be_inferred_gets_one_line(kernel, advice):
    with pytest.raises(ValueError, match=advice) as raised:
        sraudit.audit(kernel)
    assert "\n" not in str(raised.value)


def quantiser(height, width, has_zero_points=False):
    def kernel(x):
        rows, columns = x.shape
        tiles = x.reshape(rows // (height or rows), height or rows, -1, width or columns)
        scales = np.abs(tiles).max(axis=(1, 3), keepdims=True) / np.float32(127)
        results = np.rint(tiles / scales).astype(np.int8).reshape(x.shape), scales.ravel()
        return (*results, np.zeros(scales.shape, np.int32)) if has_zero_points else results

    return kernel


@pytest.mark.parametrize(
    ("kernel", "shown"),
    [
        (quantiser(1, 256), {"block": "256"}),
        (quantiser(16, 16), {"block": "16x16"}),
        (quantiser(1, None), {"block": "row"}),
        (quantiser(None, 1), {"block": "column"}),
        (quantiser(1, 32, True), {"block": "32", "zero-point": "yes"}),
        (lambda x: quantiser(1, 32)(x[None, :] if x.ndim == 1 else 1 / 0), {"block": "32"}),
    ],
)
def test_a_quantisers_blocks_are_told_by_its_scales(kernel, shown):
    usual = {"from": "float32", "to": "int8", "random": "hidden", "array": "numpy"}
    assert inferred(kernel) == {**usual, "output": "code", "scale-format": "float32", **shown}


KERNEL = """
import os, ml_dtypes, numpy as np

with open("importers", "a") as importers:
    print(os.getpid(), file=importers)


def loses_nan(rng, x):
    noise = rng.integers(2**16, size=x.shape, dtype=np.uint32)
    return ((x.view(np.uint32) + noise) >> 16).astype(np.uint16).view(ml_dtypes.bfloat16)


def crashes(x):
    os.abort()
"""


def command(folder, *words):
    """Its process id, status, output and errors."""
    (folder / "cast.py").write_text(KERNEL)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "sraudit", *words], cwd=folder, **pipes) as process:
        output, errors = process.communicate()
    return process.pid, process.returncode, output, errors


def test_the_command_infers_in_a_child_and_its_replays_need_no_inference(tmp_path):
    parent, status, output, _ = command(tmp_path, "audit", "cast.py:loses_nan", "--effort=quick", "--json")
    assert status == 1
    (finding,) = sraudit.Result.from_json(output).checks["specials"].findings
    assert "--array numpy --from float32 --to bfloat16 --random generator" in finding.replay
    assert str(parent) not in (tmp_path / "importers").read_text().split()


def test_the_command_outlives_a_trial_that_crashes(tmp_path):
    _, status, _, errors = command(tmp_path, "audit", "cast.py:crashes")
    assert status == 2
    assert "crashes (signal 6, Aborted) as it is loaded and tried: give --from, --to and --random" in errors


def test_a_suite_infers_too(tmp_path):
    case = 'kernel = "cast.py:loses_nan"\neffort = "quick"\ndeviation = [{ check = "specials", reason = "known" }]'
    (tmp_path / "sraudit.toml").write_text(f"[[case]]\n{case}\n")
    _, status, output, errors = command(tmp_path, "suite", "--json")
    assert status == 0, errors
    assert "--to bfloat16" in sraudit.SuiteResult.from_json(output).cases[0].result.facts[0].text


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "source= is required"), ({"source": "float32", "to": "e4m3", "random": "key"}, "is for a Python kernel")],
)
def test_other_kernels_tell_nothing_and_take_no_key(options, message):
    with pytest.raises(ValueError, match=message):
        sraudit.audit("builtin:ideal", **options)
