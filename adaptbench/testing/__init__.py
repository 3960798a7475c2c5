"""Checks that a method cannot spoil a comparison. `adaptbench plugins check` runs the same ones.

from adaptbench.testing import assert_conforms

def test_my_method():
    assert_conforms(MyMethod(strength=2))
"""

from adaptbench.testing.checks import ADVICE, Fault
from adaptbench.testing.conformance import assert_conforms, fault_in

__all__ = ["ADVICE", "Fault", "assert_conforms", "fault_in"]
