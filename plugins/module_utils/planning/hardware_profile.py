"""Where a profile's usual value would harm this kind of machine."""

from typing import List

from ..common import PREFIX
from ..policy.variables import Policy
from ..values import signatures, sizes
from .facts import Facts

_THP_OF_64K_PAGES_KIB = 512 * sizes.MIB


def fit_profile(policy: Policy, facts: Facts) -> List[str]:
    """Changes the policy's values, never one that the site gave, and says which."""
    exceptions = (
        (
            "thp",
            "madvise",
            _has_64k_pages(facts),
            "a transparent huge page is 512 MiB with this kernel, and always would waste much memory",
        ),
        (
            "compaction_proactiveness",
            20,
            facts["cpu"]["coherent_gpu"] == signatures.SAME_MEMORY,
            "the GPU of an MI300A works in the CPUs' memory, and slows down as that fragments",
        ),
    )
    warnings = []
    for name, value, applies, reason in exceptions:
        if applies and policy.sources[name] == "profile":
            policy.values[name] = value
            warnings.append(f"Profile {policy.values['profile']} takes {PREFIX}{name}={value} here, because {reason}.")
    return warnings


def _has_64k_pages(facts: Facts) -> bool:
    """Of the kernel that the node is to run. Arm has both kinds."""
    kernel, pinned = facts["kernel"], facts.get("pins", {}).get("kernel")
    release, config = (pinned["release"], pinned["config"]) if pinned else (kernel["target_release"], kernel["config"])
    if release == kernel["release"] or config is None:
        return (kernel["thp_kib"] or 0) >= _THP_OF_64K_PAGES_KIB
    return "ARM64_64K_PAGES" in config
