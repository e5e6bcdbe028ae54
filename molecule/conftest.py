import os

import pytest

# So that their assertions show the values that differ.
pytest.register_assert_rewrite("beside_tuned", "fleet", "job_presets", "provisioning", "worker")

from fleet import Fleet, SlurmFleet
from worker import Worker

from lab.cluster import KINDS


@pytest.fixture
def worker(host):
    return Worker(host, os.environ["MOLECULE_SCENARIO_NAME"])


@pytest.fixture(scope="module")
def fleet():
    return SlurmFleet() if KINDS[os.environ["LAB_CLUSTER"]][0] == "slurm" else Fleet()
