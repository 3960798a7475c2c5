import subprocess
import sys


def test_a_worker_can_load_every_task_without_pandas():
    program = """
import sys
from adaptbench_plugins.tasks import identification, verification, words
print("pandas" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"
