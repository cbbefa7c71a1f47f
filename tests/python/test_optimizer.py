import functools
import json
import subprocess
import sys
from pathlib import Path

import pytest

import sraudit

torch = pytest.importorskip("torch")
optimizers = pytest.importorskip("optimizers")


def audit(steps=512, **options):
    return sraudit.audit_optimizer(functools.partial(optimizers.AdamW, **options), steps=steps)


def stored(result):
    return {fact.text.partition(":")[0]: fact.value for fact in result.facts if fact.id == "stored"}


@pytest.mark.parametrize(
    ("options", "weights", "moments"),
    [
        ({}, "stochastic", "stochastic"),
        ({"fault": "counted seeds"}, "stochastic", "stochastic"),
        ({"weights": "kahan", "moments": "nearest", "beta2": 0.95}, "compensated", "deterministic"),
        ({"weights": "master", "moments": "wide"}, "copy", "full"),
    ],
)
def test_right_optimisers_pass_and_say_how_each_tensor_is_stored(options, weights, moments):
    state = torch.get_rng_state()
    result = audit(**options)
    assert result.passed, result
    assert [stored(result)[name] for name in ("weights", "m", "v")] == [weights, moments, moments]
    assert "fresh processes" not in result.covered.untested
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize(
    ("fault", "check", "cause"),
    [
        ("decay rounded first", "decay", "lost-decay"),
        ("plain copy after", "trajectory", "lost-updates"),
        ("frozen seed", "draws", "steps-share-draws"),
        ("one draw for weight and moment", "draws", "tensors-share-draws"),
        ("seed is step plus index", "draws", "parameters-share-draws"),
        ("one row of noise", "draws", "shared-draws"),
        ("short noise", "updates", "biased-update"),
        ("own generator", "resume", "resume-differs"),
        ("seed from the clock", "replicas", "replicas-differ"),
    ],
)
def test_a_planted_fault_fails_with_its_cause(fault, check, cause):
    assert [finding.cause for finding in audit(fault=fault).checks[check].findings] == [cause]


@pytest.mark.parametrize(
    ("options", "causes"),
    [({"momentum": 0.9, "bits": None}, []), ({"momentum": 0.99}, ["stuck-state"]), ({"bits": 8}, ["biased-update"])],
)
def test_steps_that_grow_with_the_gradient_are_judged_too(options, causes):
    result = sraudit.audit_optimizer(functools.partial(optimizers.SGD, **options), steps=1024)
    assert [finding.cause for check in result.checks.values() for finding in check.findings] == causes


def test_a_slow_decay_is_judged_or_said_not_to_be():
    assert audit(4096, fault="decay rounded first", lr=1e-5, decay=0.01).failed == ["decay"]
    assert "weight decay" in audit(256, lr=1e-5, decay=0.01).covered.untested


def test_masters_that_are_narrowed_on_loading_fail_resume():
    result = audit(weights="master", moments="wide", fault="state cast on load")
    assert result.failed == ["resume"]
    assert "comes back as bfloat16" in result.checks["resume"].findings[0].observed


def test_the_command_names_a_stuck_moment_and_draws_it(tmp_path):
    file, page = Path(optimizers.__file__), tmp_path / "report.html"
    words = ["optimizer", f"{file}:stuck", "--reference", f"{file}:plain", "--html", page, "--json=-"]
    done = subprocess.run([sys.executable, "-m", "sraudit", *words], capture_output=True, text=True, check=False)
    assert done.returncode == 1, done.stderr
    result = sraudit.Result.from_json(done.stdout)
    (finding,) = result.checks["trajectory"].findings
    assert (result.failed, finding.cause) == (["trajectory"], "stuck-state")
    assert "'v'" in finding.message
    assert "times their proper size" in result.matters
    assert {"seeded-apart", "not-restored"} <= {fact.id for fact in result.facts}
    assert [figure["id"] for figure in json.loads(done.stdout)["figures"]] == ["trajectory"] * 4 + ["state"] * 2
    assert "shrinking gradients" in page.read_text()


class Insisting(torch.optim.SGD):
    """It takes only bfloat16, and rounds by a sum that no mode can undo if it is `opaque`."""

    def __init__(self, params, opaque=False):
        super().__init__(params, lr=0.01)
        self.opaque = opaque

    @torch.no_grad()
    def step(self):
        for p in self.param_groups[0]["params"]:
            assert p.dtype == torch.bfloat16, "only bfloat16"
            new = p.float().sub_(p.grad, alpha=0.01)
            noise = (torch.rand_like(new) * 65536).int() if self.opaque else torch.randint(65536, new.shape).int()
            p.copy_(
                (((new.view(torch.int32) + noise) >> 16) << 16).view(torch.float32)
                if self.opaque
                else optimizers.stochastic(new, noise)
            )


def test_an_optimiser_that_insists_on_bfloat16_is_widened_or_asks_for_a_reference():
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.Linear(5, 7))
    result = sraudit.audit_optimizer(Insisting, steps=256, shapes=model)
    assert result.passed, result
    assert result.checks["updates"].verdict == "pass"
    assert "[8, 3, 3, 3]" in result.covered.tensors
    opaque = functools.partial(Insisting, opaque=True)
    with pytest.raises(ValueError, match="only bfloat16: give reference="):
        sraudit.audit_optimizer(opaque)
    result = sraudit.audit_optimizer(opaque, steps=256, reference=lambda params: torch.optim.SGD(params, lr=0.02))
    assert result.failed == ["trajectory"]


@pytest.mark.parametrize(
    ("make", "options", "words"),
    [
        (torch.optim.LBFGS, {}, "raises TypeError.*no closure"),
        (lambda params: None, {}, "should return an optimiser"),
        (torch.optim.SGD([torch.ones(1)]), {}, "give a function of the parameters"),
        (torch.optim.SGD, {"dtype": "e4m3"}, "dtype= takes bfloat16"),
        (torch.optim.SGD, {"steps": 3}, "steps= must be"),
        (torch.optim.SGD, {"apply": print}, "leave out apply="),
        (torch.optim.SGD, {"reference": lambda params: 1 / 0}, "the reference raises"),
    ],
)
def test_what_cannot_be_audited_says_what_to_pass(make, options, words):
    with pytest.raises(ValueError, match=words):
        sraudit.audit_optimizer(make, **options)
