"""The denials that fail an acceptance run."""

import pytest

from plugins.module_utils.common import TuningError
from plugins.module_utils.host.denials import denials
from plugins.module_utils.host.tree import Output

DENIED = 'type=AVC msg=audit({}.120:77): avc:  denied  {{ write }} for  pid=9 comm="node-tuning" permissive=1'


def test_denials_since_the_start_are_found_in_rotated_logs_and_in_the_journal(node):
    early = 'audit: type=1400 audit(2001.0:3): avc:  denied  { read } for comm="systemd"'
    node.programs["journalctl"] = lambda node, argv, stdin: Output(0, f"Linux version 5.14\n{early}\n")
    node.machine.write("var/log/audit/audit.log.1", f"{DENIED.format(1999)}\n{DENIED.format(2000)}")
    node.machine.write("var/log/audit/audit.log", "type=AVC msg=audit(2002.1:9): avc:  granted  { setenforce }")
    assert denials(node, 2000) == [DENIED.format(2000), early]


def test_no_audit_log_is_no_pass(node):
    with pytest.raises(TuningError, match="start auditd"):
        denials(node, 2000)
