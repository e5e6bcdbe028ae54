"""A hypervisor that shows all ones in place of the microcode's revision."""

import pytest

from plugins.module_utils.areas.microcode import Microcode
from plugins.module_utils.state.generation import NO_GENERATION
from plugins.module_utils.state.live import LiveNode


@pytest.mark.parametrize("is_minimum", [True, False])
def test_no_pin_is_known_to_hold(node, is_minimum):
    def statuses():
        section = {"revision": 0x3C, "is_minimum": is_minimum}
        return [check.status for check in Microcode().verify(section, LiveNode(node, NO_GENERATION))]

    assert statuses() == ["pass"]
    node.machine.write("proc/cpuinfo", node.read("/proc/cpuinfo").replace("0x3c", "0xffffffff"))
    assert statuses() == ["unknown"]
