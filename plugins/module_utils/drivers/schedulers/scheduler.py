"""What a batch system provides."""

import abc
from typing import Dict, List, NamedTuple, Optional, Sequence, Set, Tuple

from ...common import Record, TuningError
from ...host.topology import Topology
from ...host.tree import Host
from ...values import hostlist

# A printed figure leaves this much spare, so that like nodes get one line, and it outlives a kernel update.
_SPARE, _STEP_MIB = 0.005, 64


class NoAnswer(TuningError):
    """The node's state is not known."""


# The fields of one line of gres.conf.
Gres = Dict[str, str]


class JobsLeft(Record):
    """Until the first and the last of a node's jobs reach their time limits. None where they have none."""

    first_s: Optional[int]
    last_s: Optional[int]
    # Summed over the jobs.
    cpu_s: int


class Offer(Record, total=False):
    """What a scheduler is configured to give to jobs on the node. Each scheduler has its own keys."""

    # Slurm's.
    cluster: str
    CPUTot: int
    CoresPerSocket: int
    ThreadsPerCore: int
    RealMemory: int
    MemSpecLimit: int
    CoreSpecCount: int
    CpuSpecList: str
    confines_cores: bool
    counts_numa_as_sockets: bool
    ignores_systemd: bool
    follows_slurmds_cgroup: bool
    suspends_drained_nodes: bool
    gres: List[Gres]
    detects_gres: bool
    checks_gres: bool
    propagates_memlock: bool
    features: List[str]
    prolog_flags: List[str]
    # By option, such as Prolog.
    scripts: Dict[str, List[str]]
    # PBS's and HTCondor's.
    cpus: int
    mib: Optional[int]
    # PBS's.
    needs_cgroup_v1: bool
    # HTCondor's.
    total_mib: int
    assigns_cpus: bool
    leaves_its_unit: bool
    version: str
    base_cgroup: str
    # What its slot types ask for in plain numbers, and not as shares.
    slot_cpus: int
    slot_mib: int
    # LSF's. None where it sets no limit.
    slots: Optional[int]
    refuses_root: bool


class Status(NamedTuple):
    # Takes no new job, on someone's order.
    is_closed: bool
    is_empty: bool
    # The scheduler is in touch with the node, and would use it.
    is_up: bool
    # A person's or a program's, and not one that the scheduler gives by itself. None where none is kept.
    reason: Optional[str]
    # In the scheduler's own words.
    state: str
    # Such as partition:gpu and feature:a100.
    labels: Sequence[str] = ()
    # The scheduler has been asked to reboot the node, and may then open it whatever it was closed for.
    is_rebooting: bool = False


class Share(NamedTuple):
    """What the tuned node has for jobs."""

    node: str
    topology: Topology
    # The CPUs of each NUMA node, virtual ones included.
    numa_cpus: List[Set[int]]
    housekeeping: Set[int]
    jobs: Set[int]
    total_mib: int
    jobs_mib: int
    is_confined: bool
    has_virtual_numa: bool
    # The part of total_mib that is a GPU's. The kernel counts it, so the scheduler's daemon finds it too.
    gpu_mib: int = 0
    # Whether the node already runs like this.
    is_running: bool = False
    # Whether the system's CPUs get NUMA nodes of their own.
    divides_numa_cpus: bool = False
    confines_daemons: bool = False


class Terms(NamedTuple):
    # Each with the place where it belongs.
    lines: List[Tuple[str, str]]
    disagreements: List[str]
    warnings: Sequence[str] = ()


def with_margin(mib: int) -> int:
    return int(mib * (1 - _SPARE)) // _STEP_MIB * _STEP_MIB


def excesses(title: str, share: Share, cpus: Optional[int], mib: Optional[int]) -> List[str]:
    found = []
    if cpus is not None and cpus > len(share.jobs):
        found.append(f"{title} offers {cpus} CPUs, and jobs get {len(share.jobs)}")
    if mib is not None and mib > share.jobs_mib:
        found.append(f"{title} offers {mib} MiB, and jobs get {share.jobs_mib}")
    return found


class Scheduler(abc.ABC):
    name = ""
    title = ""
    units: Tuple[str, ...] = ()
    # Process names: the node's daemon, and what each job descends from.
    daemon = ""
    shepherd = ""
    # Whether jobs stay below the daemon's unit, which therefore moves to the jobs' slice.
    runs_jobs_in_its_unit = True
    # Whether a closed node is still closed after a boot, and can be closed while its daemon is down.
    remembers_closing = True
    # Whether jobs get an OOM score of their own, so that the daemon's can be lowered.
    resets_oom_score = False
    # Whether it can be told to start its jobs in the jobs' slice, so that its daemons need not be there.
    can_part_from_its_jobs = False
    # The variable, with its value, that lets a confined daemon see every CPU of the node.
    whole_node_environment = ""

    def __init__(self, host: Host, node: str) -> None:
        self.host, self.node = host, node

    def ask(self, argv: Sequence[str], shown: str = "") -> str:
        output = self.host.run_with_profile(argv)
        if output.status:
            cause = " ".join((output.error or output.text).split())[-300:] or f"status {output.status}"
            raise NoAnswer(f"{shown or repr(' '.join(argv))} failed: {cause}")
        return output.text

    def find_own_name(self) -> None:
        """Where the scheduler can say that it knows this host by another name, take that."""

    @abc.abstractmethod
    def status(self) -> Status:
        """Raises NoAnswer, also for a state that it does not know."""

    @abc.abstractmethod
    def close(self, reason: str) -> None:
        """Let no new job start, and leave the running ones alone. Again on a closed node, it changes the reason."""

    @abc.abstractmethod
    def reopen(self, earlier_reason: str) -> None:
        """earlier_reason is the comment that the node had before it was closed."""

    def reserve(self, name: str, in_seconds: int) -> None:
        """Let only those jobs start that will have ended by then."""
        raise NoAnswer("only Slurm's own commands can make a reservation")

    def has_reservation(self, name: str) -> bool:
        return False

    def end_reservation(self, name: str) -> None:
        """Also if there is none."""

    def set_feature(self, name: str, is_present: bool) -> None:
        raise NoAnswer("only Slurm's own commands can give a node a feature")

    def read_jobs(self) -> Dict[str, JobsLeft]:
        """Of every node in the cluster that has any."""
        raise NoAnswer("only Slurm tells when jobs end")

    @abc.abstractmethod
    def read_offer(self) -> Offer:
        """Raises NoAnswer."""

    def read_gres(self) -> Offer:
        """The rest of an offer that has checks_gres. It starts the node's daemon for a moment, so ask only at need."""
        return {}

    @staticmethod
    @abc.abstractmethod
    def terms(share: Share, offer: Optional[Offer]) -> Terms:
        """The configuration that fits the share, and where the offer, if it is known, does not."""

    @staticmethod
    def terms_of_a_drain(offer: Offer) -> Terms:
        """What it takes to drain the node, whatever the plan. Here the disagreements are whole sentences."""
        return Terms([], [])

    @staticmethod
    def terms_of_a_fabric(offer: Optional[Offer]) -> Terms:
        """What it takes for jobs to inherit the daemon's limit on locked memory. The warnings are whole sentences."""
        return Terms([], [])

    @staticmethod
    def naming(nodes: Sequence[str]) -> List[str]:
        """How its configuration names these nodes, with one item for each line that it takes."""
        return [hostlist.render(nodes)]
