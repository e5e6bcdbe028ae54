import os

import pytest
from fleet import Fleet, SlurmFleet
from worker import Worker


@pytest.fixture
def worker(host):
    return Worker(host, os.environ["MOLECULE_SCENARIO_NAME"])


@pytest.fixture
def fleet():
    return SlurmFleet() if os.environ["LAB_CLUSTER"].startswith("slurm") else Fleet()
