"""An HTTPS BMC on loopback that serves one recording, and keeps pending state as that vendor does."""

import base64
import contextlib
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import trustme

RECORDINGS = Path(__file__).resolve().parents[3] / "shared/data/redfish"
DELL, HPE, LENOVO, SUPERMICRO = "dell-r750", "hpe-dl360-intel", "lenovo-sr670-v2", "supermicro-sys-821ge"
USER, PASSWORD = "tuner", " s3cret-Pa55 "
UUID = "4c4c4544-0042-3010-8054-b4c04f4e3033"
_SYSTEM, _REGISTRY = "/redfish/v1/Systems/1", "/registries/bios.json"
_CHASSIS = "/redfish/v1/Chassis/1"
RESET = f"{_SYSTEM}/Actions/ComputerSystem.Reset"


def _error(status, message):
    return status, {"error": {"@Message.ExtendedInfo": [{"MessageId": "Base.1.0.GeneralError", "Message": message}]}}


class FakeBmc:
    def __init__(self, recording, directory, on_reset=lambda kind: None):
        """Without a recording it shows no BIOS. on_reset is called with the ResetType of each reset that it takes."""
        self.recording, self.on_reset = recording, on_reset
        self.bios, self.settings, self.registry = (
            json.loads(path.read_text()) if recording and path.exists() else None
            for path in (RECORDINGS / str(recording) / f"{name}.json" for name in ("bios", "settings", "registry"))
        )
        self.current, self.pending, self.jobs, self.patches = self.bios["Attributes"] if recording else {}, {}, [], []
        self.uuid, self.power, self.resets, self.reset_status = UUID, "On", [], 204
        self.reset_types = ["On", "ForceOff", "GracefulRestart", "ForceRestart", "PowerCycle"]
        self.reset_action = {"target": RESET, "ResetType@Redfish.AllowableValues": self.reset_types}
        self.version, self.systems = "1.8.2", [_SYSTEM]
        # Faults to stage, and a hook that runs before each answer.
        self.busy_answers, self.discards, self.is_silent, self.before_answer = 0, set(), False, lambda method: None
        self.busy_status, self.serial, self.location = 503, "B0T4N03", None
        self.password, self.environment, self.power_control = PASSWORD, None, None
        self.chassis = {
            "ChassisType": "RackMount",
            "Links": {"ComputerSystems": [{"@odata.id": _SYSTEM}]},
            **{name: {"@odata.id": f"{_CHASSIS}/{name}"} for name in ("EnvironmentMetrics", "Power")},
        }
        self.closing = threading.Event()
        authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(context)
        self.ca_file = Path(directory, "bmc-ca.pem")
        authority.cert_pem.write_to_path(self.ca_file)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self._server.bmc = self

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *details):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    @property
    def variables(self):
        address = f"https://127.0.0.1:{self._server.server_port}"
        return {"bmc_url": address, "bmc_username": USER, "bmc_password": PASSWORD, "bmc_ca_file": str(self.ca_file)}

    def show_environment(self, **readings):
        self.environment = {name: {"Reading": reading} for name, reading in readings.items()}

    def show_power(self, watts):
        """In the older Power resource, after the processors' share."""
        part = {"PhysicalContext": "CPUSubsystem", "PowerConsumedWatts": watts // 2}
        self.power_control = [part, {"PhysicalContext": "Intake", "PowerConsumedWatts": watts}]

    def reboot(self):
        if self.recording == DELL and not any(job["JobState"] == "Scheduled" for job in self.jobs):
            return
        self.current.update((name, value) for name, value in self.pending.items() if name not in self.discards)
        refused = [{"MessageId": "Base.1.0.PropertyValueNotInList", "MessageArgs": [name]} for name in self.discards]
        self.bios["@Redfish.Settings"]["Messages"] = refused
        self.pending = {}
        for job in self.jobs:
            job["JobState"] = "Completed"

    def schedule(self, **values):
        """Someone else's change."""
        self.pending.update(values)
        if self.recording == DELL:
            self.jobs.append({"Id": f"JID_{len(self.jobs)}", "JobType": "BIOSConfiguration", "JobState": "Scheduled"})

    @property
    def etag(self):
        return f'W/"{hash(json.dumps(self.pending, sort_keys=True))}"' if "@odata.etag" in self.settings else None

    def _pending_resource(self):
        repeated = self.current if self.recording in (HPE, LENOVO) else {}
        is_left_out = self.recording == SUPERMICRO and not self.pending
        return {
            **self.settings,
            "@odata.etag": self.etag,
            **({} if is_left_out else {"Attributes": {**repeated, **self.pending}}),
        }

    def get(self, path):
        system = {
            "BiosVersion": self.version,
            "UUID": self.uuid,
            "SerialNumber": self.serial,
            "PowerState": self.power,
            "Actions": {"#ComputerSystem.Reset": self.reset_action},
            "Links": {"Chassis": [{"@odata.id": _CHASSIS}]},
            **({"Bios": {"@odata.id": self.bios["@odata.id"]}} if self.bios else {}),
        }
        resources = {
            "/redfish/v1/": {name: {"@odata.id": f"/redfish/v1/{name}"} for name in ("Systems", "Registries")},
            "/redfish/v1/Systems": {"Members": [{"@odata.id": member} for member in self.systems]},
            _SYSTEM: system,
            _CHASSIS: self.chassis,
            f"{_CHASSIS}/EnvironmentMetrics": self.environment,
            f"{_CHASSIS}/Power": self.power_control and {"PowerControl": self.power_control},
            f"{_SYSTEM}/ResetActionInfo": {"Parameters": [{"Name": "ResetType", "AllowableValues": self.reset_types}]},
            **(self._bios_resources() if self.bios else {}),
        }
        return (200, resources[path]) if resources.get(path) else _error(404, f"{path} is not there")

    def _bios_resources(self):
        listed = f"/redfish/v1/Registries/{self.bios['AttributeRegistry']}"
        return {
            self.bios["@odata.id"]: self.bios,
            self.settings["@odata.id"]: self._pending_resource(),
            "/redfish/v1/Registries": {
                "Members": [{"@odata.id": "/redfish/v1/Registries/Base"}, {"@odata.id": listed}]
            },
            listed: {"Location": [{"Language": "en", "Uri": _REGISTRY}]},
            _REGISTRY: self.registry,
            "/redfish/v1/Managers/iDRAC.Embedded.1/Oem/Dell/Jobs?$expand=*($levels=1)": {"Members": self.jobs},
        }

    def post(self, path, body):
        """It resets the node even where reset_status makes it answer with an error."""
        kind = body.get("ResetType")
        if path != RESET or kind not in self.reset_types:
            return _error(400, f"{kind} is not allowed at {path}")
        if (self.power == "Off") != (kind in ("On", "ForceOn")):
            return _error(409, f"the power is {self.power}")
        self.power = "Off" if kind == "ForceOff" else "On"
        self.resets.append(kind)
        self.on_reset(kind)
        return (204, None) if self.reset_status == 204 else _error(self.reset_status, f"No reply for {PASSWORD}")

    def patch(self, path, body, if_match):
        """Like the real ones, it does not look at the values."""
        if path != self.settings["@odata.id"]:
            return _error(405, "not allowed")
        if if_match != self.etag:
            return _error(412 if if_match else 428, "the ETag does not match")
        if any(job["JobState"] == "Scheduled" for job in self.jobs):
            return _error(400, "Pending configuration values are already committed")
        apply_time = body.get("@Redfish.SettingsApplyTime", {}).get("ApplyTime")
        if apply_time not in [None, *self.bios["@Redfish.Settings"].get("SupportedApplyTimes", [])]:
            return _error(400, "the apply time is not supported")
        self.patches.append(body["Attributes"])
        self.pending.update(body["Attributes"])
        if apply_time:
            self.schedule()
        return 202, {}


class _Handler(BaseHTTPRequestHandler):
    def _answer(self):
        bmc, body = self.server.bmc, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        bmc.before_answer(self.command)
        if bmc.is_silent:
            bmc.closing.wait(60)
            return
        if self.headers["Authorization"] != "Basic " + base64.b64encode(f"{USER}:{bmc.password}".encode()).decode():
            # Some BMCs quote what they were sent.
            status, reply = _error(401, f"Login {self.headers['Authorization']} failed")
        elif bmc.busy_answers:
            bmc.busy_answers -= 1
            status, reply = _error(bmc.busy_status, "The service is starting")
        elif self.command == "GET":
            status, reply = bmc.get(self.path)
        elif self.command == "POST":
            status, reply = bmc.post(self.path, json.loads(body))
        else:
            status, reply = bmc.patch(self.path, json.loads(body), self.headers["If-Match"])
        self.send_response(status)
        self.send_header("Retry-After", "0")
        if status == 202 and bmc.location:
            self.send_header("Location", bmc.location)
        content = b"" if reply is None else json.dumps(reply).encode()
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        with contextlib.suppress(OSError):
            self.wfile.write(content)

    do_GET = do_PATCH = do_POST = _answer  # noqa: N815

    def log_message(self, *words):
        pass
