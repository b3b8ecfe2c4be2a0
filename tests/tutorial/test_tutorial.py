"""Runs the tutorial's commands as they are written. `make tutorial` provides the shell that its first step opens."""

import re
import subprocess
from itertools import pairwise

import pytest

from tests.support import ROOT, manual

# What differs from one run to the next. Every other word of the output that the tutorial shows must be printed.
VARYING = [
    r"-[a-z0-9]{6,10}-[a-z0-9]{5}\b",  # a worker's name
    r"\brayctl-[0-9a-f]{8}\b",  # a job's ID
    r"\b\d+\.\d+\.\d+\.\d+\b",
    r"\b(\d+[hms])+\b",
    r"\b[\d.]+([KMG]i|B)\b",
    r"^\d+ requests",
]


def lines(text):
    return [" ".join(re.sub("|".join(VARYING), "*", line).split()) for line in text.splitlines() if line.strip()]


def missing(shown, printed):
    """The shown lines from the first that was not printed in its turn."""
    rest = iter(lines(printed))
    return [line for line in lines(shown) if line not in rest]


@pytest.mark.timeout(1800)
def test_each_step_prints_what_the_tutorial_shows(kube_context):
    first, *steps = manual.blocks("sh", "text", pages=["docs/tutorial.md"])
    assert (first.text, steps[-1].text) == ("make sandbox\n", "make sandbox-down\n")
    differences = {}
    for step, following in pairwise(steps):
        if step.language == "sh":
            shell = ["bash", "-e", "-o", "pipefail", "-c", step.text]
            result = subprocess.run(shell, cwd=ROOT, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
            print(f"--- {step}\n{step.text}\n{result.stdout}")
            assert result.returncode == 0, step
            if following.language == "text" and (absent := missing(following.text, result.stdout)):
                differences[str(following)] = absent
    assert differences == {}
