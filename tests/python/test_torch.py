import pytest

import sraudit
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


def shipped(x, generator=None):
    return right(x, torch.randint(2**16, x.shape, device=x.device, generator=generator))


@pytest.mark.parametrize("kernel", [shipped, lambda x: shipped(x)])
def test_a_cast_needs_no_option_is_counted_and_leaves_the_generator_as_it_was(kernel):
    state = torch.get_rng_state()
    result = sraudit.assert_conforms(kernel, effort="quick")
    assert result.bias.worst == 0
    assert not result.bias.estimated
    assert torch.equal(torch.get_rng_state(), state)


def test_an_annotation_names_the_library_when_the_rest_is_given():
    def kernel(x: "torch.Tensor", bits):
        return right(x, bits)

    result = audit(kernel)
    assert result, str(result)
    assert result.facts[0].text == "array='torch' (from its parameters)"


@pytest.mark.parametrize("device", DEVICES)
def test_a_strided_tensor_is_rounded_in_place(device):
    def kernel(x, bits):
        x.copy_(right(x, bits))

    result = audit(kernel, array=f"torch:{device}", in_place=True)
    assert result, str(result)
    assert "transposed" in result.covered.tensors


def test_a_compiled_cast_is_given_a_few_shapes_and_never_runs_eagerly():
    graphs = []

    def kernel(x):
        y = shipped(x)
        return y if torch.compiler.is_compiling() else torch.zeros_like(y)

    compiled = torch.compile(kernel, backend=lambda graph, _: graphs.append(graph) or graph, dynamic=False)
    result = audit(compiled, torch.float32, random="hidden")
    assert result, str(result)
    assert 1 <= len(graphs) <= 6
