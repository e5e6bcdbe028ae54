"""The timing program, built and run on this machine. It only reads and computes, and no time is judged."""

import os
import struct
import subprocess

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.host.tree import Host
from plugins.module_utils.operations.probes import idleness
from plugins.module_utils.operations.probes.session import Session
from plugins.module_utils.operations.probes.suite import run_probes
from plugins.module_utils.policy.variables import resolve
from plugins.module_utils.values import cpulist
from plugins.module_utils.values.probe_catalog import METRICS
from plugins.plugin_utils.probe_program import program_for

ARCHITECTURE = os.uname().machine
CPUS = cpulist.render(sorted(os.sched_getaffinity(0))[:2])
STRICT_COMPILER = "cc -Wall -Wextra -Wconversion -Wno-unused-parameter -Werror"


def built(architecture=ARCHITECTURE, **variables):
    return program_for(architecture, resolve(variables).values)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        # Other tests keep this machine busy.
        patch.setattr(idleness, "require_calm", lambda *_: None)
        yield built(probe_compiler=STRICT_COMPILER)


def probe(program, name, **variables):
    values = resolve({"energy_meter": "none", **variables}).values
    return run_probes(Host(), str(program), [name], CPUS, 1, values)["probes"][name]


def test_it_is_static_and_built_once(program):
    assert b"/ld-linux" not in program.read_bytes()[:4096]
    made = program.stat().st_mtime_ns
    assert built(probe_compiler=STRICT_COMPILER).stat().st_mtime_ns == made
    assert built(probe_program=str(program), probe_compiler="absent") == program


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"probe_compiler": "no-such-cc"}, "has no no-such-cc"),
        ({"probe_compiler": "false"}, "false did not build"),
        ({"probe_compiler": "cc 'open"}, "No closing quotation"),
        ({"probe_program": "/no/such/file"}, "name a file on the controller"),
        ({"probe_program": __file__}, "no Linux program"),
    ],
)
def test_a_program_that_cannot_be_had_is_explained(program, variables, words):
    with pytest.raises(TuningError, match=words):
        built(**variables)


def test_a_program_for_another_architecture_is_refused(program):
    with pytest.raises(TuningError, match="for the node's ppc64le"):
        built("ppc64le", probe_program=str(program))


@pytest.mark.parametrize("name", ["bandwidth", "syscalls", "throughput", "io"])
def test_a_probe_gives_each_of_its_metrics(program, tmp_path, name):
    result = probe(program, name, probe_path=str(tmp_path))
    assert (result["status"], result["message"], set(result["metrics"])) == ("ok", "", set(METRICS[name]))
    assert all(metric["samples"][0] > 0 for metric in result["metrics"].values())
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(len(cpulist.parse(CPUS)) < 2, reason="a ping-pong needs two CPUs")
def test_messages_of_every_size_arrive_both_ways(program):
    result = probe(program, "messaging", probe_timeout=600)
    if "cross-memory attach" in result["message"]:
        pytest.skip(result["message"])
    rows = result["details"]["sizes"]
    assert [row["kib"] for row in rows if row["two_copy_mb_s"] and row["single_copy_mb_s"]] == [4**n for n in range(7)]
    assert result["metrics"]["single_copy_mb_s"]["samples"] == [rows[-1]["single_copy_mb_s"]]


def test_noise_sees_a_rival_on_its_cpu(program):
    cpu = min(cpulist.parse(CPUS))
    with subprocess.Popen([program, "spin", f"cpus={cpu}", "ms=60000"]) as rival:
        columns = probe(program, "noise", noise_seconds=1)["details"]["per_cpu"]
        rival.kill()
    first = {name: column[0] for name, column in columns.items()}
    assert (first["cpu"], first["preemptions"] > 0, first["ticks"] > 0) == (cpu, True, True)
    assert 0 <= first["p50_us"] <= first["p99_us"] <= first["p999_us"] <= first["longest_us"]


def test_base_pages_are_proven_to_be_base_pages(program):
    base = probe(program, "hugepages")["details"]["base"]
    assert (base["backed_share"], base["thp_kib"], base["page_kib"] << 10) == (1, 0, os.sysconf("SC_PAGE_SIZE"))


def test_this_kernels_accounting_is_sound(program):
    details = probe(program, "accounting")["details"]
    assert (details["faults"], details["process"]["used_s"] > 0) == ([], True)


def test_runs_of_free_pages_are_counted_within_their_ranges(program, tmp_path):
    pages = "1111011111100111" + "1" * 40000
    (tmp_path / "flags").write_bytes(b"".join(struct.pack("=Q", 1 << 10 if page == "1" else 1 << 5) for page in pages))
    session = Session(Host(), str(program), CPUS, resolve({}).values)
    found = session.run("fragmentation", flags=tmp_path / "flags", bounds=[0, 16, 16, 50000], run=5)["ranges"]
    assert found == [{"free": 13, "in_runs": 6, "longest": 6}, {"free": 40000, "in_runs": 40000, "longest": 40000}]


def test_a_probe_that_runs_too_long_is_stopped(program):
    result = probe(program, "noise", noise_seconds=60, probe_timeout=1)
    assert (result["status"], result["message"]) == ("timeout", "it ran past node_tuning_probe_timeout, 1 s")


def test_the_sites_command_runs_on_the_measured_cpus(program):
    command = (
        'grep -q "Cpus_allowed_list:.$NODE_TUNING_CPUS$" /proc/self/status && echo "took $NODE_TUNING_CPU_COUNT s"'
    )
    result = probe(program, "site", benchmark_command=command, benchmark_score=r"took (\S+)", benchmark_better="lower")
    assert result["metrics"]["score"] == {"unit": "score", "better": "lower", "samples": [len(cpulist.parse(CPUS))]}


def test_a_command_that_fails_has_no_score(program):
    result = probe(program, "site", benchmark_command="echo 5; echo no licence >&2; exit 2")
    assert (result["status"], result["message"]) == ("failed", "it ended with status 2: no licence")
