"""Quantisers from gfloat, torchao and Qwix, and a model of TransformerEngine's. docs/quantisers.md has the verdicts."""

from typing import Any

import numpy as np


def gfloat_mxfp4(x: np.ndarray, bits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """gfloat's scale and its stochastic rounding, as quantize_block joins them, with 32 random bits an element."""
    import gfloat
    from gfloat.formats import format_info_mxfp4_e2m1 as mxfp4

    blocks = x.astype(np.float64).reshape(-1, mxfp4.k)
    # compute_scale_amax takes one block, and most blocks of a call have the same largest magnitude.
    amax, which = np.unique(np.abs(blocks).max(axis=1), return_inverse=True)
    scales = np.array([gfloat.compute_scale_amax(mxfp4.etype.emax, np.array([one])) for one in amax])[which, None]
    words = bits.astype(np.int64).reshape(blocks.shape)
    elements = gfloat.round_ndarray(mxfp4.etype, blocks / scales, gfloat.RoundMode.Stochastic, True, words, 32)
    return (elements * scales).ravel(), scales


def torchao_int8(x: Any) -> tuple[Any, Any]:
    """A scale for each row."""
    from torchao.prototype.quantized_training.int8 import quantize_int8_rowwise

    return quantize_int8_rowwise(x, stochastic_rounding=True)


def _qwix(x: Any, key: Any, noise_axes: tuple[int, ...] = (0, 1), **how: Any) -> tuple[Any, ...]:
    from qwix._src.core import qarray, stochastic_rounding

    noise = stochastic_rounding.get_noise_fn("uniform", key, noise_axes)
    q = qarray.quantize(x, qarray.HowToQuantize(qtype="int8", noise_fn=noise, **how))
    return (q.qvalue, q.scale) if q.zero_point is None else (q.qvalue, q.scale, q.zero_point)


def qwix_rows(x: Any, key: Any) -> tuple[Any, ...]:
    """A scale for each row, and a draw for each element."""
    return _qwix(x, key, channelwise_axes=[0])


def qwix_default_noise(x: Any, key: Any) -> tuple[Any, ...]:
    """The same with the default channelwise_noise_axes."""
    return _qwix(x, key, (0,), channelwise_axes=[0])


def qwix_tiles(x: Any, key: Any) -> tuple[Any, ...]:
    """A scale for each tile of 128 x 128."""
    return _qwix(x, key, tiled_axes={0: 128, 1: 128})


def qwix_min_max(x: Any, key: Any) -> tuple[Any, ...]:
    """A scale and a zero point for each column."""
    return _qwix(x, key, channelwise_axes=[1], calibration_method="minmax")


_E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6], np.float32)
_REVERSED = np.array([int(f"{field:016b}"[::-1], 2) for field in range(1 << 16)], np.uint32)


def nvfp4_cvt_rs(x: np.ndarray, bits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A model of TransformerEngine's NVFP4: cvt.rs rounds four elements with one word, and reads each half twice."""
    from ml_dtypes import float8_e4m3fn

    blocks = x.reshape(-1, 16)
    amax = np.abs(blocks).max(axis=1)
    tensor_scale = np.float32(2688) / amax.max() if amax.any() else np.float32(1)
    # The floor keeps a small block from being lost.
    scales = np.clip(amax * tensor_scale / 6, 2**-9, 448).astype(float8_e4m3fn)
    targets = np.minimum(np.abs(blocks * (tensor_scale / scales.astype(np.float32))[:, None]), 6).ravel()

    bits = bits.ravel()
    low, high = ((bits >> shift & 0xFF) | (bits >> shift + 8 & 0xFF00) for shift in (0, 8))
    draws = np.stack([low, _REVERSED[low], high, _REVERSED[high]], axis=1).ravel()
    gaps = np.where(targets < 2, np.float32(0.5), np.where(targets < 4, np.float32(1), np.float32(2)))
    rounded = ((targets / gaps * 65536).astype(np.uint32) + draws >> 16) * gaps
    codes = np.searchsorted(_E2M1, rounded).astype(np.uint8) | np.signbit(x.ravel()).astype(np.uint8) << 3
    return codes.reshape(x.shape), scales, tensor_scale
