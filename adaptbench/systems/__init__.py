"""The systems of a finished run: keeping what they learned, and using them on new audio."""

from adaptbench.systems.enrolled import Enrolled
from adaptbench.systems.opening import load_system
from adaptbench.systems.system import System
from adaptbench.systems.transcriber import Transcriber, Transcript
from adaptbench.systems.verifier import Verifier

__all__ = ["Enrolled", "System", "Transcriber", "Transcript", "Verifier", "load_system"]
