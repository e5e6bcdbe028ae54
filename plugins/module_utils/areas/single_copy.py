"""Cross-memory attach, by which MPI ranks on one node copy a message once. It is checked, and nothing is loosened."""

import sys
from typing import Iterator, List, Optional

from ..common import PREFIX
from ..host.job_support import PTRACE_SCOPE
from ..planning.context import Context
from ..settings import meaning
from ..settings.checks import Check, Rule
from ..settings.plain import site_value
from ..settings.table import GENERAL
from ..state.live import LiveNode
from ..state.sections import SingleCopySection
from .area import Area

# As an unprivileged user, read a process that is no descendant. Like a rank, it has allowed that with PR_SET_PTRACER.
_ATTEMPT = """
import ctypes, os
libc, word = ctypes.CDLL(None, use_errno=True), ctypes.c_ulong
if os.geteuid() == 0:
    os.setgroups([]); os.setgid(65534); os.setuid(65534)
libc.prctl(4, word(1), word(0), word(0), word(0))
libc.prctl(0x59616d61, word(-1), word(0), word(0), word(0))
message = word(1)
if os.fork() == 0:
    message.value = 0
    place = (word * 2)(ctypes.addressof(message), ctypes.sizeof(message))
    libc.process_vm_readv(os.getppid(), place, word(1), place, word(1), word(0))
    print("allowed" if message.value else os.strerror(ctypes.get_errno()))
else:
    os.wait()
"""


class SingleCopy(Area[SingleCopySection]):
    name = "single_copy"
    heading = "MPI within the node"
    follows_hardware = False

    def plan(self, context: Context) -> Optional[SingleCopySection]:
        if not context.values["single_copy"]:
            return None
        scope, obstacle = context.facts["job_support"]["ptrace_scope"] or 0, None
        owner, wanted = "the site has", site_value(context.sections.get(GENERAL, {}), PTRACE_SCOPE)
        # Only a reboot lowers it from 3.
        if wanted and scope < 3:
            owner = f"{PREFIX}sysctl sets"
            scope = meaning.number(meaning.target(wanted, str(scope), PTRACE_SCOPE)) or 0
        if context.kernel_lacks("CROSS_MEMORY_ATTACH"):
            obstacle = f"kernel {context.target_kernel['release']} was built without CONFIG_CROSS_MEMORY_ATTACH"
        elif scope > 1:
            obstacle = f"{owner} kernel.yama.ptrace_scope={scope}, and it needs 0 or 1"
        if obstacle and context.policy.is_explicit("single_copy"):
            raise context.policy.refusal("single_copy", f"{obstacle}; change that, or write false")
        if obstacle:
            context.warnings.append(f"MPI cannot use cross-memory attach: {obstacle}. See {PREFIX}kernel_modules.")
        return None if obstacle else {"attach": True}

    def gains(self, section: SingleCopySection) -> List[str]:
        return ["a check that MPI ranks can pass a message with one copy, by cross-memory attach"]

    def verify(self, section: SingleCopySection, live: LiveNode) -> Iterator[Check]:
        output = live.host.run([sys.executable, "-I", "-S", "-c", _ATTEMPT])
        found = output.text.strip() or output.error.strip().rpartition("\n")[2]
        yield Rule(
            "single_copy.attach",
            "MPI ranks can pass a message with one copy, by cross-memory attach",
            "The kernel does not let MPI ranks use cross-memory attach",
            f"See {PTRACE_SCOPE}, and the audit log.",
        ).equal("allowed", found)
