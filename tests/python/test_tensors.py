"""PyTorch kernels as they ship: each fault of a tensor kernel, beside its right twin."""

import pytest

import sraudit

torch = pytest.importorskip("torch")


def add_noise(x, noise):
    rounded = ((x.view(torch.int32) + noise) & -65536).view(torch.float32)
    return torch.where(x.isnan(), x, rounded).bfloat16()


def draws(*shape):
    return torch.randint(0, 1 << 16, shape, dtype=torch.int32)


def right(x):
    return add_noise(x, draws(*x.shape))


def ignores_strides(x):
    return right(x.as_strided((x.numel(),), (1,))).view(x.shape)


def follows_strides(x):
    return right(x.reshape(-1)).view(x.shape)


def one_row_of_noise(x):
    return add_noise(x, draws(*x.shape[-1:]))


def noise_for_each_tile(x):
    if x.ndim < 2:
        return right(x)
    rows, columns = x.shape[-2:]
    return add_noise(x, draws(16, 32).tile(rows // 16 + 1, columns // 32 + 1)[:rows, :columns])


def smooth_bias(x):
    noise = draws(*x.shape)
    return add_noise(x, noise - (noise * (65536 - noise) >> 27))


def audit(kernel):
    return sraudit.audit(kernel, array="torch", effort="quick")


@pytest.mark.parametrize("kernel", [right, follows_strides])
def test_right_twins_pass_with_counted_probabilities(kernel):
    result = audit(kernel)
    assert result.passed, str(result)
    assert result.checks["probability"].evidence == "probed"


@pytest.mark.parametrize(
    ("kernel", "check", "cause", "words"),
    [
        (ignores_strides, "batch", "ignores-strides", "ignores strides"),
        (one_row_of_noise, "lanes", "shared-draws", "one row of noise"),
        (noise_for_each_tile, "lanes", "shared-draws", "each tile of 16 x 32"),
        (smooth_bias, "probability", "wrong-probability", "wrong probability"),
    ],
)
def test_each_fault_has_its_cause(kernel, check, cause, words):
    result = audit(kernel)
    assert result.failed[0] == check, str(result)
    (finding,) = result.checks[check].findings
    assert finding.cause == cause
    assert words in finding.message
