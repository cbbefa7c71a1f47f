"""pychop's Chop, whose mode 5 is stochastic rounding."""

import pychop

to_e5m2 = pychop.Chop(exp_bits=5, sig_bits=2, rmode=5)
