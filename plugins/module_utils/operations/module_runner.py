"""The part of main that all modules share."""

from typing import Callable, Mapping, Optional

from ansible.module_utils.basic import AnsibleModule

from ..common import TuningError
from ..host.tree import Host
from ..state import store
from ..state.changes import Changes


def run_reading(module: AnsibleModule, read: Callable[[], Mapping[str, object]]) -> None:
    try:
        result = read()
    except (TuningError, OSError) as error:
        module.fail_json(msg=str(error))
    module.exit_json(changed=False, **result)


def run_changing(module: AnsibleModule, change: Callable[[Changes], Optional[Mapping[str, object]]]) -> None:
    changes = Changes(Host(), dry_run=module.check_mode)
    try:
        with store.exclusive(changes):
            result = change(changes) or {}
    except (TuningError, OSError) as error:
        module.fail_json(msg=str(error), changed=bool(changes.log))
    module.exit_json(changed=bool(changes.log), diff=changes.log, **result)
