"""Makes ONNX models simpler without changing what they compute.

    result = regraft.optimize("model.onnx", "optimized.onnx")
    assert regraft.verify("model.onnx", "optimized.onnx")

The work is done by a C library, without the GIL. onnx, numpy and onnxruntime are imported only
where their objects are asked for.
"""

from regraft._errors import Error, InvalidError, RefutedError, UnsupportedError
from regraft._evaluate import OutputComparison, Verification, run, verify
from regraft._library import library as _c
from regraft._optimize import Finding, explain, optimize
from regraft._report import Report
from regraft._result import Result
from regraft._rules import Rule, Rules, RuleTest, test_rules
from regraft._show import show

__version__: str = _c.rg_version().decode()

__all__ = [
    "Error",
    "Finding",
    "InvalidError",
    "OutputComparison",
    "RefutedError",
    "Report",
    "Result",
    "Rule",
    "RuleTest",
    "Rules",
    "UnsupportedError",
    "Verification",
    "explain",
    "optimize",
    "run",
    "show",
    "test_rules",
    "verify",
]
