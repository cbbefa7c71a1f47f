"""Supplying the draws of PyTorch's samplers, and keeping torch.compile to a few shapes."""

import pytest

from frames import caller_of, frame_of, mixed, supplied_results, supply_of, threshold_is_exact
from sraudit._errors import CallError, WouldCompileError

torch = pytest.importorskip("torch")
DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


def by_integers(x, noise):
    return ((x.view(torch.int32) + noise.int()) & -0x10000).view(torch.float32)


def by_floats(x, u):
    return by_integers(x, u.double() * 2**16)


def cast(x, generator=None):
    return by_integers(x, torch.randint(2**16, x.shape, device=x.device, generator=generator))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("kernel", "random", "name", "bits"),
    [
        (cast, "hidden", "torch.randint", 16),
        (cast, "generator", "torch.randint", 16),
        (lambda x: by_integers(x, torch.randint_like(x, 1, 2**16 + 1) - 1), "hidden", "torch.randint_like", 16),
        (lambda x: by_integers(x, x.int().random_() >> 15), "hidden", "torch.Tensor.random_", 31),
        (lambda x: by_integers(x, x.int().random_(0, 2**16).add_(0)), "hidden", "torch.Tensor.random_", 16),
        (lambda x: by_floats(x, torch.rand_like(x)), "hidden", "torch.rand_like", 24),
        (lambda x: by_floats(x, torch.rand(x.shape, device=x.device)), "hidden", "torch.rand", 24),
        (lambda x: by_floats(x, x.clone().uniform_(-0.5, 0.5).double() + 0.5), "hidden", "torch.Tensor.uniform_", 24),
    ],
)
def test_a_word_stands_for_a_draw(kernel, random, name, bits, device):
    supplier, text = supply_of(kernel, random=random, array=f"torch:{device}")
    assert text == name
    if bits == 24 and device == "cuda":
        assert supplier.bits == 32
    else:
        assert supplier.bits == bits
        assert threshold_is_exact(supplier)


def test_a_narrow_draw_has_the_bits_of_its_dtype():
    supplier, _ = supply_of(lambda x: by_floats(x, torch.rand_like(x, dtype=torch.bfloat16)), array="torch")
    assert supplier.bits == 8
    assert threshold_is_exact(supplier)


def test_any_other_seeded_operator_is_an_objection():
    def kernel(x):
        return cast(x + 0 * torch.randn_like(x) if x.numel() % 2 else x)

    supplier, _ = supply_of(kernel, array="torch")
    with pytest.raises(CallError, match=r"randn|normal"):
        supplied_results(supplier, mixed(3), [0, 0, 0])
    assert "torch.bernoulli" in supply_of(lambda x: cast(x) * torch.bernoulli(x * 0 + 1), array="torch")[1]
    assert torch._C._len_torch_dispatch_stack() == 0


@pytest.fixture
def compiled():
    """A compiled cast, and the number of times that its graphs were compiled and run."""
    counts = {"compiled": 0, "run": 0}

    def backend(graph, _):
        counts["compiled"] += 1

        def run(*inputs):
            counts["run"] += 1
            return graph(*inputs)

        return run

    torch.compiler.reset()
    yield torch.compile(cast, backend=backend, dynamic=False), counts
    torch.compiler.reset()


def test_compiled_code_is_not_supplied_and_stays_compiled(compiled):
    kernel, counts = compiled
    assert supply_of(lambda x: kernel(x), array="torch") == (None, "it runs under torch.compile")
    assert counts["compiled"] == 0
    kernel(torch.ones(3))
    assert counts == {"compiled": 1, "run": 1}


def with_fallback(compiled):
    def kernel(x):
        try:
            return compiled(x)
        except Exception:
            return cast(x)

    return kernel


@pytest.mark.parametrize("wrap", [lambda f: f, lambda f: lambda x: f(x), with_fallback])
def test_the_first_compilation_is_refused_and_no_later_call_runs_eagerly(compiled, wrap):
    kernel, counts = compiled
    caller = caller_of(wrap(kernel), array="torch")
    with pytest.raises(WouldCompileError):
        caller.call(frame_of(caller, mixed(2)))
    assert counts["compiled"] == 0
    with torch._dynamo.config.patch(recompile_limit=2):
        for size in range(2, 6):
            caller.call(frame_of(caller, mixed(size)))
        assert torch._dynamo.config.recompile_limit == 2
    assert counts == {"compiled": 4, "run": 4}


def test_code_that_is_compiled_already_is_not_refused(compiled):
    kernel, counts = compiled
    kernel(torch.ones(3))
    caller = caller_of(lambda x: kernel(x), array="torch")
    caller.call(frame_of(caller, mixed(3)))
    assert counts == {"compiled": 1, "run": 2}


def test_a_fixed_shape_is_compiled_at_once(compiled):
    kernel, counts = compiled
    caller = caller_of(kernel, array="torch", shape="4x8")
    caller.call(frame_of(caller, mixed(4, 8)))
    assert counts == {"compiled": 1, "run": 1}
