"""Block quantisers from gfloat and torchao, wrapped for an audit. docs/quantisers.md has the commands and verdicts."""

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
    """Rows of 64, each with a binary32 scale."""
    from torchao.prototype.quantized_training.int8 import quantize_int8_rowwise

    codes, scales = quantize_int8_rowwise(x.reshape(-1, 64), stochastic_rounding=True)
    return codes.ravel(), scales
