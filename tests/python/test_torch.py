import pytest

from auditing import audit, only_finding

torch = pytest.importorskip("torch")
DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


def right(x, bits):
    rounded = ((x.view(torch.int32) + bits.int()) & -0x10000).view(torch.float32)
    return torch.where(x.isnan(), x, rounded).bfloat16()


@pytest.mark.parametrize("device", DEVICES)
def test_tensors_are_on_their_device(device):
    def kernel(x, bits):
        assert x.device.type == bits.device.type == device
        return right(x, bits).requires_grad_()

    assert audit(kernel, array=f"torch:{device}")


@pytest.mark.parametrize(("bits", "dtype"), [(31, torch.int32), (32, torch.int64), (63, torch.int64)])
def test_words_are_signed_integers_that_hold_them(bits, dtype):
    def kernel(x, words):
        assert words.dtype == dtype
        return right(x, words >> bits - 16)

    assert audit(kernel, torch.float32, torch.bfloat16, random=f"bits:{bits}")


@pytest.mark.parametrize(("source", "code"), [(torch.bfloat16, 0x7F81), (torch.float16, 0x7C01)])
def test_a_signalling_nan_arrives_intact(source, code):
    seen = set()
    audit(lambda x, bits: seen.update(x.view(torch.int16).tolist()) or x, source, torch.float8_e5m2, at=hex(code))
    assert code in seen


@pytest.mark.parametrize("device", DEVICES)
def test_a_write_to_the_input_names_its_line(device):
    def kernel(x, bits):
        return x.copy_(right(x, bits))

    assert "x.copy_" in only_finding(audit(kernel, array=f"torch:{device}"), "batch").traceback


def test_subnormal_results_survive_a_mode_that_flushes_them():
    def kernel(x, bits):
        rounded = ((x.view(torch.int32) + bits) & -0x10000).view(torch.float32)
        return torch.where(x.isnan(), x, rounded)

    torch.set_flush_denormal(True)
    try:
        assert audit(kernel, torch.float32)
    finally:
        torch.set_flush_denormal(False)


def test_a_missing_device_is_not_the_kernels_fault():
    with pytest.raises(ValueError, match="cannot make arrays for array='torch:cuda:99'"):
        audit(right, array="torch:cuda:99")
