"""Tells whether a stochastic-rounding kernel is right and, if not, what it does instead."""

# Nothing imported here loads NumPy: the command forks, and NumPy starts threads.
from sraudit import oracle
from sraudit._audit import ConformanceError, assert_conforms, audit
from sraudit._optimizer import audit_optimizer
from sraudit._result import Bias, Check, Covered, Fact, Finding, Identified, Region, Result, Witness
from sraudit._suite_result import Deviation, SuiteCase, SuiteResult, combine
from sraudit._typed_options import Options
from sraudit._unbiased import audit_unbiased
from sraudit._verify import verify

__all__ = [
    "Bias",
    "Check",
    "ConformanceError",
    "Covered",
    "Deviation",
    "Fact",
    "Finding",
    "Identified",
    "Options",
    "Region",
    "Result",
    "SuiteCase",
    "SuiteResult",
    "Witness",
    "assert_conforms",
    "audit",
    "audit_optimizer",
    "audit_unbiased",
    "combine",
    "oracle",
    "verify",
]
