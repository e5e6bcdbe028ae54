"""What Slurm tells a prolog of its job. Only the constraint is the user's text, and it is only ever compared."""

import re
from typing import List, Mapping, Optional, Sequence, Tuple

from ...common import TuningError
from ...host.topology import online_cpus
from ...host.tree import Host
from ...values import hostlist


def job_id(environment: Mapping[str, str]) -> str:
    if not re.fullmatch("[0-9]{1,20}", environment.get("SLURM_JOB_ID", "")):
        raise TuningError("SLURM_JOB_ID is not a job's number; this command is for Slurm's Prolog and Epilog")
    return environment["SLURM_JOB_ID"]


def node_name(environment: Mapping[str, str]) -> str:
    return environment.get("SLURMD_NODENAME", "")


def named_among(features: Sequence[str], environment: Mapping[str, str]) -> List[str]:
    """Wherever they stand in the constraint. Slurm gives --prefer in its place if it could meet that."""
    words = set(re.split(r"\*[0-9]*|[][()&|,\s]", environment.get("SLURM_JOB_CONSTRAINTS", "")))
    return [feature for feature in features if feature in words]


def _jobs_cpus(environment: Mapping[str, str]) -> int:
    """On this node, from a list such as 128(x2),64."""
    runs = re.findall(r"([0-9]+)(?:\(x([0-9]+)\))?", environment.get("SLURM_JOB_CPUS_PER_NODE", ""))
    counts = [int(cpus) for cpus, times in runs for _node in range(int(times or 1))]
    nodes = hostlist.parse(environment.get("SLURM_JOB_NODELIST", "")) if len(set(counts)) > 1 else []
    # Without PrologFlags=Alloc, the list may have only the nodes of the first step.
    if len(nodes) == len(counts) and node_name(environment) in nodes:
        return counts[nodes.index(node_name(environment))]
    return min(counts, default=0)


def _nodes_cpus(host: Host, environment: Mapping[str, str]) -> Optional[Tuple[int, int]]:
    """Those that are allocated, and those that jobs can have, which leaves out the specialised cores."""
    configuration = [f"SLURM_CONF={environment['SLURM_CONF']}"] if "SLURM_CONF" in environment else []
    # Root's profile can take longer than all the rest, so it is read only where scontrol cannot be found without it.
    run = host.run if host.which("scontrol") else host.run_with_profile
    output = run(["env", *configuration, "scontrol", "show", "node", node_name(environment)])
    found = re.search(r"(?s)\bCPUAlloc=([0-9]+).*?\bCPUEfctv=([0-9]+)", output.text)
    return (int(found.group(1)), int(found.group(2))) if found else None


def why_shared(host: Host, environment: Mapping[str, str]) -> Optional[str]:
    """None if the job has the whole node. The controller is asked only where the environment does not tell."""
    sharing, exclusive = environment.get("SLURM_JOB_OVERSUBSCRIBE"), environment.get("SLURM_JOB_EXCLUSIVE")
    if sharing == "YES":
        return "other jobs may share its CPUs, by --oversubscribe or by the partition's OverSubscribe=FORCE"
    has = _jobs_cpus(environment)
    # NO meant --exclusive until 26.05 named that.
    seems_exclusive = exclusive is None and sharing == "NO"
    # The count alone proves nothing, since config_overrides lets Slurm offer more CPUs than the node has.
    if exclusive == "NODE" or (seems_exclusive and has >= len(online_cpus(host))):
        return None
    answer = _nodes_cpus(host, environment)
    if answer is None:
        return "Slurm's controller did not say whether the job has the whole node"
    allocated, offered = answer
    # With --threads-per-core=1 a job counts fewer CPUs than it holds.
    if has >= offered or (seems_exclusive and allocated >= offered):
        return None
    return f"it has {has} of the node's {offered} CPUs, and a preset needs the whole node; submit it with --exclusive"
