"""Tasks own time and labels: who enrols, who is tested when, and what a method may see."""

from adaptbench.tasks.task import Outputs, Task
from adaptbench.tasks.verification import Verification
from adaptbench.tasks.words import WordRecognition

TASKS: dict[str, type[Task]] = {task.name: task for task in (Verification, WordRecognition)}
DEFAULTS = {name: task.defaults for name, task in TASKS.items()}
"""By task, what a suite may leave out."""

__all__ = ["DEFAULTS", "TASKS", "Outputs", "Task"]
