"""Tasks own time and labels: who enrols, who is tested when, and what a method may see."""

from adaptbench.tasks.task import Outputs, Task
from adaptbench.tasks.verification import Verification
from adaptbench.tasks.words import WordRecognition

TASKS: dict[str, type[Task]] = {task.name: task for task in (Verification, WordRecognition)}

__all__ = ["TASKS", "Outputs", "Task"]
