"""The settings that govern a mitigation of a CPU's vulnerabilities, or the kernel's own hardening.

A search takes none of them, whatever the value. Which of two values protects less depends on the CPU and the kernel.
"""

import re
from collections.abc import Iterator
from typing import Any

from ...module_utils.policy import mappings
from ...module_utils.settings import paths
from ...module_utils.settings.plain import MAPPINGS
from ...module_utils.values import cmdline

_ARGUMENTS = re.compile(
    "|".join(
        (
            # Those that kernel-parameters.txt lists under mitigations=off, and their other forms.
            r"(.*\.)?mitigations|(no)?spectre_.*|(no)?spec_.*|(no)?k?pti|l1tf|mds|tsx|tsx_async_abort|mmio_stale_data",
            r"retbleed|srbds|gather_data_sampling|reg_file_data_sampling|indirect_target_selection|tsa|vmscape",
            r"ssbd|(no)?(spec|ibrs|ibpb|stibp)|nobp|(no_)?(entry|uaccess|rfi)_flush|(no_)?stf_barrier|l1d_flush",
            r"kvm\.(nx_huge_pages|mitigate_smt_rsb)|kvm_intel\.vmentry_l1d_flush",
            # These take away the microcode or the CPU features that mitigations rest on.
            r"dis_ucode_ldr|microcode(\..*)?|(clear|set)cpuid|arm64\.no(bti|pauth|mte|gcs)",
            r"nokaslr|norandmaps|nosm[ae]p|noexec(32)?|ibt|cfi|nousershstk|rodata|vsyscall|hardened_usercopy",
            r"init_on_(alloc|free)|randomize_kstack_offset|slab_(no)?merge|page_alloc\.shuffle|split_lock_detect",
            r"selinux|enforcing|apparmor|lsm|security|lockdown|module\.sig_enforce|mem_encrypt|no_hash_pointers",
        )
    )
)
_FILES = (
    *map(paths.sysctl, ("kernel.randomize_va_space", "kernel.unprivileged_bpf_disabled", "net.core.bpf_jit_harden")),
    *map(paths.sysctl, ("vm.mmap_rnd_bits", "vm.mmap_rnd_compat_bits", "vm.mmap_min_addr")),
    *map(paths.sysctl, ("kernel.split_lock_mitigate", "kernel.kptr_restrict", "kernel.dmesg_restrict")),
    *(f"{paths.DEBUG}/x86/{name}_enabled" for name in ("pti", "ibrs", "ibpb", "retp", "ssbd")),
    *(f"{paths.DEBUG}/powerpc/{name}_flush" for name in ("rfi", "entry", "uaccess", "count_cache", "link_stack")),
    *(f"{paths.DEBUG}/powerpc/{name}" for name in ("stf_barrier", "barrier_nospec")),
    *(f"/sys/module/kvm/parameters/{name}" for name in ("nx_huge_pages", "mitigate_smt_rsb")),
    "/sys/module/kvm_intel/parameters/vmentry_l1d_flush",
    "/sys/module/*/parameters/mitigations",
)
_BIOS_ATTRIBUTES = re.compile(
    "mitigat|spectre|meltdown|speculat|ibrs|ibpb|stibp|ssbd|l1tf|tsx|microcode|ucode|row_?hammer"
    "|execute_?disable|no_?execute|nx_?mode",
    re.I,
)


def _is_mitigation_file(path: str) -> bool:
    return any(paths.overlap(path, each) for each in _FILES)


def _is_mitigation_argument(argument: str) -> bool:
    key = cmdline.key_of(argument).lower()
    is_sysctl = key.startswith(("sysctl.", "sysctl/"))
    return _is_mitigation_file(paths.sysctl(key[len("sysctl.") :])) if is_sysctl else bool(_ARGUMENTS.fullmatch(key))


def named_in(variable: str, value: Any) -> Iterator[str]:
    """What a searched value of a variable has of such settings."""
    if variable == "kernel_args":
        yield from filter(_is_mitigation_argument, value)
    elif variable == "module_options":
        yield from filter(_is_mitigation_argument, (f"{name}.{option}" for name in value for option in value[name]))
    elif variable in MAPPINGS:
        yield from (name for name in value if _is_mitigation_file(mappings.path_of(variable, name)))
    elif variable == "bios":
        yield from filter(_BIOS_ATTRIBUTES.search, value["attributes"])


def rest_on_smt_being_off(states: dict[str, str]) -> list[str]:
    """By the kernel's own words in /sys/devices/system/cpu/vulnerabilities."""
    return sorted(flaw for flaw, state in states.items() if "SMT disabled" in state)
