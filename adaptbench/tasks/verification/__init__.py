"""Is this the claimed speaker?"""

from adaptbench.tasks.verification.task import Verification

__all__ = ["Verification"]
