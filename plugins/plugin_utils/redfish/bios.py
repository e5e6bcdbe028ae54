"""A node's BIOS through its BMC: read it, and queue a change for the next boot."""

import time

from ...module_utils.common import Json, TuningError
from ...module_utils.drivers.bios import portable, settings
from ...module_utils.values.pins import BiosValues
from . import registry
from .client import Refused, Reply, messages_in
from .identity import has_another_uuid
from .system import System

_ENDED_JOBS = ("Completed", "CompletedWithErrors", "Failed")
_FAILED_TASKS = ("Exception", "Killed", "Cancelled")
_JOB_POLL_S = 2


class BmcComparison(settings.Comparison):
    messages: list[str]


class RedfishBios:
    def __init__(self, values: Json, identity: Json) -> None:
        self._system = system = System(values, identity)
        self._client, self._root = system.client, system.root
        with system.expecting_redfish():
            self.version, self._path = system.body.get("BiosVersion"), system.body["Bios"]["@odata.id"]
            self._read()

    def _read(self) -> None:
        self._bios = self._client.get(self._path)
        self._settings: Json = self._bios.body.get("@Redfish.Settings", {})
        # AMI's firmware may not link to its pending values, and answers 404 for them until the first is written.
        is_ami = self._root.get("Vendor") == "AMI" or "Ami" in (self._root.get("Oem") or {})
        unlinked = f"{self._path.rstrip('/')}/SD" if is_ami else self._path
        self._pending_path = self._settings.get("SettingsObject", {}).get("@odata.id", unlinked)
        self._pending = self._client.get_if_there(self._pending_path)
        self._current = self._bios.body["Attributes"]
        # HPE and Lenovo repeat every attribute there.
        queued = self._pending.body.get("Attributes") or {}
        self._queued = {name: value for name, value in queued.items() if value not in (None, self._current.get(name))}

    def _open_job(self) -> Json | None:
        """Dell applies nothing without a job, and may show the new values before that has ended."""
        path = self._jobs_path()
        jobs = self._client.members(self._client.get(f"{path}?$expand=*($levels=1)")) if path else []
        return next(
            (job for job in jobs if job["JobType"] == "BIOSConfiguration" and job["JobState"] not in _ENDED_JOBS), None
        )

    def _jobs_path(self) -> str | None:
        path: str | None = self._pending.body.get("Oem", {}).get("Dell", {}).get("Jobs", {}).get("@odata.id")
        return path

    def has_pending_change(self) -> bool:
        with self._system.expecting_redfish():
            return bool(self._queued or self._open_job())

    def compare(self, attributes: BiosValues) -> BmcComparison:
        with self._system.expecting_redfish():
            entries = (
                registry.fetch(self._client, self._root, self._bios.body.get("AttributeRegistry", ""))
                if attributes
                else {}
            )
            rules = registry.rules(entries) + portable.UNLISTED_RULES
            bios = settings.Bios(self._current, self._queued, registry.definitions(entries, self._current), rules)
            state, job = settings.compare(attributes, bios), self._open_job()
            if state["changes"] and has_another_uuid(self._system.body, self._system.identity):
                raise self._system.mismatch("which has this node's serial number but not its UUID")
            if job and not self._queued:
                raise self._client.fault(
                    f"its BIOS job {job['Id']} is {job['JobState']}; run this again when it has ended"
                )
            return {**state, "messages": messages_in(self._settings.get("Messages") or [])}

    def queue(self, attributes: Json, dry_run: bool) -> Json:
        """Return what was sent, which is nothing where the next boot will do it all anyway."""
        state = self.compare(attributes)
        if state["foreign"]:
            raise TuningError(settings.foreign_change(state))
        with self._system.expecting_redfish():
            sent, job = state["to_send"], self._open_job()
            if not sent or (self._will_have(sent) and (job or not self._jobs_path())):
                return {}
            if job:
                raise self._client.fault(f"its job {job['Id']} holds other values, and must run or be deleted first")
            if not dry_run:
                self._await_pending(sent, self._patch(sent).task)
                self._await_job()
            return dict(sent)

    def _will_have(self, values: Json) -> bool:
        return all(self._queued.get(name, self._current[name]) == value for name, value in values.items())

    def _patch(self, values: Json) -> Reply:
        body, times = {"Attributes": values}, self._settings.get("SupportedApplyTimes")
        if times and "OnReset" not in times:
            raise self._client.fault(f"it applies changes only {', '.join(times)}, and never just at the next boot")
        if times:
            body["@Redfish.SettingsApplyTime"] = {"ApplyTime": "OnReset"}
        try:
            return self._client.patch(self._pending_path, body, self._pending.etag)
        except Refused as error:
            # Some Supermicro BMCs only show the pending values there, and take them at the BIOS itself.
            if error.status not in (404, 405) or self._pending_path == self._path:
                raise
            return self._client.patch(self._path, body, self._bios.etag)

    def _await_pending(self, values: Json, task: str | None) -> None:
        """The task may last until the next boot, as Dell's does, so it is followed only until the values show."""
        deadline, may_come = time.monotonic() + self._client.timeout_s, task is not None
        self._read()
        while not self._will_have(values):
            if not task or not may_come or time.monotonic() > deadline:
                raise self._client.fault("it accepted the change, and does not show it as pending")
            may_come = self._is_under_way(task)
            if may_come:
                time.sleep(_JOB_POLL_S)
            self._read()

    def _is_under_way(self, task: str) -> bool:
        """A task monitor answers 202 until its end. Some BMCs link to the task itself, which has a state."""
        reply = self._client.get_if_there(task)
        state = reply.body.get("TaskState")
        if state in _FAILED_TASKS:
            said = "; ".join(messages_in(reply.body.get("Messages") or [])) or state
            raise self._client.fault(f"its task for the change has failed: {said}")
        return state != "Completed" if state else reply.task is not None

    def _await_job(self) -> None:
        deadline = time.monotonic() + self._client.timeout_s
        while self._jobs_path() and (self._open_job() or {}).get("JobState") != "Scheduled":
            if time.monotonic() > deadline:
                raise self._client.fault("it has scheduled no job for the change, so a reboot would not apply it")
            time.sleep(_JOB_POLL_S)
