"""On this machine, which it only measures: the triad beside likwid-bench, and the time of the quick probe set."""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from plugins.module_utils.common import Json
from plugins.module_utils.host.topology import online_cpus
from plugins.module_utils.host.tree import Host
from plugins.module_utils.operations.probes.suite import run_probes
from plugins.module_utils.policy.variables import resolve
from plugins.module_utils.values import cpulist
from plugins.plugin_utils.measuring import node_settings
from plugins.plugin_utils.probe_program import program_for

from .playbook_cost import PROJECT

_ROUNDS = 7
# likwid's forms of the same loop with ordinary stores, and the CPU flag that each needs.
_KERNELS = {"stream": "", "stream_avx": "avx", "stream_avx_fma": "fma", "stream_avx512": "avx512f"}


def _ours() -> Json:
    values, host = resolve({}).values, Host()
    program = str(program_for(host.run_checked(["uname", "-m"]).strip(), values))
    measured = run_probes(host, program, ["bandwidth"], cpulist.render(online_cpus(host)), 1, node_settings(values))
    result = measured["probes"]["bandwidth"]
    if result["status"] != "ok":
        sys.exit(f"bandwidth: {result['message']}")
    return dict(result)


def _likwid(kernel: str, details: Json) -> float:
    """N:SIZE:THREADS:1:SMT puts one thread on each core."""
    threads = details["threads"]
    group = f"N:{3 * details['array_kib'] * 1024 // 1000}kB:{threads}:1:{len(online_cpus(Host())) // threads}"
    output = Host().run_checked(["likwid-bench", "-t", kernel, "-i", "20", "-W", group])
    return float(re.findall(r"MByte/s:\s+([0-9.]+)", output)[0])


def compare_triads() -> None:
    flags = {"", *Path("/proc/cpuinfo").read_text().split()}
    rates: dict[str, list[float]] = {}
    for _ in range(_ROUNDS):
        ours = _ours()
        # likwid gives the mean of its passes, and not the best.
        rates.setdefault("ours", []).append(ours["details"]["mean_mb_s"])
        for kernel in (kernel for kernel, flag in _KERNELS.items() if flag in flags):
            rates.setdefault(kernel, []).append(_likwid(kernel, ours["details"]))
    for name, samples in rates.items():
        print(f"triad, {name}: median {statistics.median(samples):.0f} MB/s, {min(samples):.0f} to {max(samples):.0f}")
    medians = {name: statistics.median(samples) for name, samples in rates.items()}
    print(f"ours is {medians.pop('ours') / max(medians.values()):.1%} of likwid's fastest (target: 95% or more)")


def time_quick_set() -> None:
    with tempfile.TemporaryDirectory() as reports:
        variables = {"node_tuning_report_dir": reports, "ansible_python_interpreter": sys.executable}
        argv = ["ansible-playbook", "-i", "localhost,", "-c", "local", "-e", json.dumps(variables)]
        began = time.monotonic()
        subprocess.run([*argv, "playbooks/benchmark.yml"], cwd=PROJECT, stdin=subprocess.DEVNULL, check=True)
    print(f"benchmark.yml with its defaults: {time.monotonic() - began:.1f} s (target: 30 s at most)")


if __name__ == "__main__":
    compare_triads()
    time_quick_set()
