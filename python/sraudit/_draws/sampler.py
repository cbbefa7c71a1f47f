"""One model of the uniform samplers of NumPy, PyTorch and JAX: a draw is a rising function of a uniform word."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sraudit._caller import word_type

_LEAST_SHORT_RANGE = 2**24
"""From here on a range may be one short of a power of two. Its last draw then has two words."""


class Sampler(NamedTuple):
    name: str
    dtype: str
    """NumPy's dtype for the draws. It holds every value of the library's."""
    low: Any
    high: Any
    """The draws stay below it."""
    fraction_bits: int = 0
    """A float is low + (high - low) u, where u is a multiple of 2^-fraction_bits. It is 0 for integers."""
    is_curand: bool = False
    """u is the middle of its step, rounded to `dtype`, and 0 where that is 1."""

    @property
    def bits(self) -> int:
        """The width of a word, and 0 if no word gives draws of this range."""
        if self.fraction_bits:
            return self.fraction_bits if self.low < self.high else 0
        count: int = self.high - self.low
        bits = (count - 1).bit_length()
        return bits if count == 2**bits or _LEAST_SHORT_RANGE <= count + 1 == 2**bits else 0

    def draws(self, words: NDArray[Any]) -> NDArray[Any]:
        """They may share the words' memory."""
        dtype = np.dtype(self.dtype)
        if self.fraction_bits:
            return self._floats(words, dtype.type)
        if (self.high - self.low) % 2:
            words = np.minimum(words, words.dtype.type(self.high - self.low - 1))
        unsigned = words.astype(f"u{dtype.itemsize}", copy=False)
        if self.low:
            unsigned = unsigned + unsigned.dtype.type(self.low % 256**dtype.itemsize)
        return unsigned.view(dtype)

    def words(self, draws: NDArray[Any]) -> NDArray[Any]:
        """The greatest word that gives no more than each draw."""
        words = np.zeros(draws.size, word_type(self.bits))
        for bit in reversed(range(self.bits)):
            raised = words | words.dtype.type(1 << bit)
            words = np.where(self.draws(raised) <= draws, raised, words)
        return words

    def explains(self, draws: NDArray[Any]) -> bool:
        """Whether each of these real draws comes of a word, and every bit of those words varies."""
        # Libraries, and their versions, differ in what they give where a draw rounds up to the bound.
        if self.draws(np.array([2**self.bits - 1], word_type(self.bits))).item() >= self.high:
            return False
        words = self.words(draws)
        varying = int(np.bitwise_or.reduce(words ^ words[0]))
        return np.array_equal(self.draws(words), draws) and varying == 2**self.bits - 1

    def _floats(self, words: NDArray[Any], real: Any) -> NDArray[Any]:
        step = real(2.0**-self.fraction_bits)
        if self.is_curand:
            # The words that would round to 1 come first, so that the draws rise.
            wrapped = words.dtype.type(2 ** (self.fraction_bits - np.finfo(real).nmant - 2))
            unit = np.where(words < wrapped, real(0), (words - wrapped).astype(real) * step + step / real(2))
        else:
            unit = words.astype(real)
            unit *= step
        low, high = real(self.low), real(self.high)
        return unit if (low, high) == (0, 1) else np.asarray(unit * (high - low) + low)


def integer_sampler(name: str, dtype: str, low: Any, high: Any) -> Sampler:
    """Integers from `low` to below `high`, which the library gives in the dtype of that name."""
    return Sampler(name, dtype if dtype.startswith(("int", "uint")) else "int64", int(low), int(high))


def float_sampler(name: str, dtype: str, low: Any, high: Any, fraction_bits: int, is_curand: bool = False) -> Sampler:
    return Sampler(name, dtype if dtype == "float64" else "float32", float(low), float(high), fraction_bits, is_curand)
