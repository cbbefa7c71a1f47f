"""Finds a way to run an optimiser in binary32, in which nothing is rounded to a narrow format."""

import numpy as np
from numpy.linalg import norm

from sraudit._errors import summary_of
from sraudit._training.run import WEIGHTS, Floats, Recipe, Run, Shapes, Width, pieces

Values = dict[tuple[int, str], Floats]


def _values(run: Run) -> Values:
    return {(one.parameter, one.name): one.values for one in run.read()}


class Trial:
    """A few steps on small weights, whose every change shows. Raises what the optimiser does in its own format."""

    def __init__(self, recipe: Recipe, shapes: Shapes) -> None:
        self._recipe, self._shapes = recipe, shapes
        size = sum(int(np.prod(shape)) for shape in shapes)
        self._weights, *self._gradients = np.random.default_rng(1).standard_normal((5, size), np.float32) / 32
        self._weights /= 256
        run = self._run(Width.NARROW)
        self.name, self._narrow = run.name, _values(run)
        self.refusal = ""
        """Why the plainest way does not serve."""

    def _run(self, width: Width, seed: int = 1) -> Run:
        run = self._recipe.start(self._shapes, self._weights, seed, width)
        for gradients in self._gradients:
            run.step(gradients)
        return run

    def _distance(self, width: Width) -> float:
        """How far that way's results are from the narrow ones. It is infinite unless the way serves."""
        try:
            run, other = self._run(width), self._run(width, seed=2)
            values = _values(run)
            other.follow(run)
            for one in (run, other):
                one.step(self._gradients[0])
            later, again = _values(run), _values(other)
        except Exception as error:
            return self._refuse(f"raises {summary_of(error)}")
        if not all(np.array_equal(later[key], again.get(key, ())) for key in later):
            return self._refuse("still draws at random")
        for (place, name), own in values.items():
            # In binary32 a compensation term all but vanishes, and has few bits left.
            is_remainder = norm(own) < norm(self._narrow.get((place, name), own)) / 256
            if not is_remainder and self._is_rounded(own, place):
                return self._refuse(f"keeps {'the weights' if name == WEIGHTS else repr(name)} narrow")
        shared = [(values[key], narrow) for key, narrow in self._narrow.items() if key in values]
        return sum(float(norm(own - narrow) / (norm(own) + norm(narrow) + 1e-30)) for own, narrow in shared)

    def _is_rounded(self, values: Floats, place: int) -> bool:
        """Signs, masks and copies of what the optimiser was given are narrow without that."""
        if (values.view(np.uint32) & 0x1FFF).any() or len(np.unique(values)) <= 16:
            return False
        given = (pieces(one, self._shapes)[place].ravel() for one in (self._weights, *self._gradients))
        return not any(np.allclose(np.abs(values), np.abs(one), rtol=2**-7, atol=2**-24) for one in given)

    def _refuse(self, why: str) -> float:
        self.refusal = self.refusal or why
        return np.inf

    def best_width(self) -> Width | None:
        plain = self._distance(Width.WIDE_STATE)
        if plain < 0.05:
            return Width.WIDE_STATE
        # In binary32, code that changes the result of `.float()` in place changes the state itself.
        widened = self._distance(Width.NO_NARROWING)
        if min(plain, widened) < np.inf:
            return Width.NO_NARROWING if widened < plain - 0.02 else Width.WIDE_STATE
        # This comes last, as it would share the faults of code that only narrow parameters reach.
        return Width.DISGUISED if self._distance(Width.DISGUISED) < np.inf else None
