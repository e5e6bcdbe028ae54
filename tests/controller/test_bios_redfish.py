"""BIOS attributes against each recording of a real BMC."""

import functools

import pytest
import yaml

from plugins.module_utils.common import TuningError
from plugins.module_utils.policy.variables import resolve
from plugins.plugin_utils.redfish.bios import RedfishBios
from tests.unit.machine import needs_data

from .fake_bmc import DELL, HPE, LENOVO, PASSWORD, SUPERMICRO, UUID, FakeBmc

pytestmark = needs_data
ALL = (DELL, HPE, LENOVO, SUPERMICRO)
SMT = {
    DELL: "LogicalProc",
    HPE: "ProcHyperthreading",
    LENOVO: "Processors_HyperThreading",
    SUPERMICRO: "Hyper_Threading_ALL__F27F",
}
EVERYTHING = {"smt": False, "sub_numa": 2, "node_interleaving": False, "c_states": False, "power_profile": "custom"}


@pytest.fixture
def bmc(request, tmp_path):
    with FakeBmc(getattr(request, "param", DELL), tmp_path) as running:
        yield running


def on(*recordings):
    return pytest.mark.parametrize("bmc", recordings, indirect=True)


def connect(bmc, identity=None, **variables):
    return RedfishBios(resolve({**bmc.variables, **variables}).values, identity or {})


def queue(bmc, attributes, **variables):
    return connect(bmc, **variables).queue(attributes, dry_run=False)


def refusal(bmc, attributes, **variables):
    with pytest.raises(TuningError) as caught:
        queue(bmc, attributes, **variables)
    assert PASSWORD.strip() not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("bmc", "expected"),
    [
        (DELL, {"LogicalProc": "Disabled", "SubNumaCluster": "2-Way", "SysProfile": "Custom"}),
        (
            HPE,
            {
                "ProcHyperthreading": "Disabled",
                "SubNumaClustering": "EnableSnc2",
                "MinProcIdlePower": "NoCStates",
                "WorkloadProfile": "Custom",
            },
        ),
        (
            LENOVO,
            {
                "Processors_HyperThreading": "Disabled",
                "Processors_SNC": "Enabled",
                "Processors_CStates": "Disabled",
                "Processors_C1EnhancedMode": "Disabled",
                "OperatingModes_ChooseOperatingMode": "CustomMode",
            },
        ),
        (
            SUPERMICRO,
            {
                "Hyper_Threading_ALL__F27F": "Disable",
                "SNC_F300": "Enable SNC2 (2-clusters)",
                "CPUC6Report_3D22": "Disable",
                "EnhancedHaltState_C1E__3D23": "Disable",
            },
        ),
    ],
    indirect=["bmc"],
    ids=ALL,
)
def test_portable_names_are_sent_once_and_count_only_after_the_reboot(bmc, expected):
    assert connect(bmc).queue(EVERYTHING, dry_run=True) == expected
    assert bmc.patches == []
    assert queue(bmc, EVERYTHING) == expected
    assert (queue(bmc, EVERYTHING), bmc.patches) == ({}, [expected])
    assert connect(bmc).compare(EVERYTHING)["changes"] == expected
    bmc.reboot()
    assert connect(bmc).compare(EVERYTHING)["changes"] == {}


@pytest.mark.parametrize(
    ("bmc", "expected"),
    [
        (DELL, {"NodeInterleave": "Enabled"}),
        (HPE, {"Numa": "Disabled"}),
        (LENOVO, {"Memory_SocketInterleave": "Non_NUMA"}),
        (SUPERMICRO, {"NUMA_003B": "Disabled"}),
    ],
    indirect=["bmc"],
)
def test_some_vendors_name_the_opposite_of_interleaving(bmc, expected):
    assert queue(bmc, {"node_interleaving": True}) == expected


@on(*ALL)
@pytest.mark.parametrize("written", [False, "Off", "off", "no", "disabled"])
def test_off_is_mapped_however_yaml_read_it(bmc, written):
    assert queue(bmc, {"smt": written}) == {
        SMT[bmc.recording]: "Disable" if bmc.recording == SUPERMICRO else "Disabled"
    }


@on(*ALL)
def test_a_raw_name_takes_yamls_false(bmc):
    assert list(queue(bmc, {SMT[bmc.recording]: False}).values()) in (["Disabled"], ["Disable"])


@on(HPE)
def test_numbers_and_display_names_become_what_the_bios_holds(bmc):
    written = {"EnabledCoresPerProc": "8", "WorkloadProfile": "Low Latency"}
    assert queue(bmc, written) == {"EnabledCoresPerProc": 8, "WorkloadProfile": "LowLatency"}
    assert "a whole number from 0 to 64" in refusal(bmc, {"EnabledCoresPerProc": 65})


@on(*ALL)
def test_a_misspelt_attribute_is_refused(bmc):
    name = SMT[bmc.recording]
    assert f"no attribute {name[:-1]}; the nearest is {name}" in refusal(bmc, {name[:-1]: False})
    assert bmc.patches == []


@on(DELL, HPE, SUPERMICRO)
def test_a_value_outside_the_registry_is_refused(bmc):
    assert "cannot be 'Sometimes'; its values are Disable" in refusal(bmc, {SMT[bmc.recording]: "Sometimes"})


@on(LENOVO)
def test_without_a_registry_a_raw_value_is_marked_unchecked(bmc):
    assert connect(bmc).compare({"Processors_SNC": "Sometimes"})["unchecked"] == ["Processors_SNC"]
    assert "write true, false" in refusal(bmc, {"smt": "Sometimes"})


@pytest.mark.parametrize(
    ("attributes", "reason"),
    [
        ({"c_states": True}, "cannot be Enabled while SysProfile is PerfOptimized"),
        ({"SystemModelName": "Other"}, "SystemModelName is read-only"),
        ({"smt": False, "LogicalProc": "Enabled"}, "LogicalProc is set twice"),
        ({"sub_numa": 4}, "its values are 2-Way, Disabled"),
        ({"ProcAts": True}, "does not offer it as it is set up now"),
    ],
)
def test_what_the_bios_would_not_take_is_refused(bmc, attributes, reason):
    assert reason in refusal(bmc, attributes)


@on(HPE, LENOVO)
def test_a_setting_that_a_preset_would_discard_is_refused(bmc):
    assert "power_profile: custom" in refusal(bmc, {"c_states": False})


@on(HPE)
def test_a_setting_that_the_new_profile_brings_is_awaited_and_not_sent(bmc):
    state = connect(bmc).compare({"power_profile": "performance", "c_states": False})
    assert state["to_send"] == {"WorkloadProfile": "HighPerformanceCompute(HPC)"}
    assert state["changes"]["MinProcIdlePower"] == "NoCStates"


@on(*ALL)
def test_someone_elses_pending_change_stops_ours(bmc):
    bmc.schedule(BootMode="Other")
    assert "Someone else's BIOS change is pending (BootMode)" in refusal(bmc, {"smt": False})
    assert bmc.patches == []


@on(HPE, LENOVO)
def test_a_right_value_with_a_wrong_one_pending_is_not_in_order(bmc):
    bmc.schedule(**{SMT[bmc.recording]: "Disabled"})
    assert queue(bmc, {"smt": True}) == {SMT[bmc.recording]: "Enabled"}
    assert connect(bmc).compare({"smt": True})["changes"] == {}


def test_dells_job_with_other_values_is_named(bmc):
    bmc.schedule(LogicalProc="Disabled")
    assert "JID_0 holds other values" in refusal(bmc, {"smt": True})


def test_dells_pending_value_without_a_job_gets_one(bmc):
    bmc.pending["LogicalProc"] = "Disabled"
    assert queue(bmc, {"smt": False}) == {"LogicalProc": "Disabled"}
    assert [job["JobState"] for job in bmc.jobs] == ["Scheduled"]


def test_dells_new_value_does_not_count_while_its_job_runs(bmc):
    bmc.jobs.append({"Id": "JID_7", "JobType": "BIOSConfiguration", "JobState": "Running"})
    assert "JID_7 is Running" in refusal(bmc, {"smt": True})


@on(HPE, LENOVO, SUPERMICRO)
def test_a_change_between_our_read_and_our_write_is_not_overwritten(bmc):
    bmc.before_answer = lambda method: method == "PATCH" and bmc.schedule(BootMode="Other")
    assert "412: someone else has changed the settings" in refusal(bmc, {"smt": False})


@pytest.mark.parametrize("status", [429, 500, 502, 503, 504])
def test_a_bmc_that_is_busy_for_a_moment_is_asked_again(bmc, status):
    bmc.busy_answers, bmc.busy_status = 3, status
    assert f"gave {status}" in refusal(bmc, {"smt": False})
    bmc.busy_answers = 2
    assert queue(bmc, {"smt": False})


def answering(bmc, answers):
    """Each of answers is called for its path, in place of the recording."""
    recorded = bmc.get
    bmc.get = lambda path: answers[path]() if path in answers else recorded(path)


def test_a_list_is_read_to_its_last_page(bmc):
    answers = {}
    for path in ("/redfish/v1/Systems", "/redfish/v1/Registries"):
        answers[f"{path}?$skip=1"] = functools.partial(bmc.get, path)
        answers[path] = lambda path=path: (200, {"Members": [], "Members@odata.nextLink": f"{path}?$skip=1"})
    answering(bmc, answers)
    assert "its values are Disabled, Enabled" in refusal(bmc, {"LogicalProc": "Maybe"})


def test_a_list_without_an_end_is_refused(bmc):
    path = "/redfish/v1/Systems"
    answering(bmc, {path: lambda: (200, {"Members": [], "Members@odata.nextLink": path})})
    assert "more than 100 pages" in refusal(bmc, {"smt": False})


def with_a_task(bmc, monkeypatch, answers, takes_effect):
    """The BMC takes a change only when the last of its task's answers has been given."""
    monkeypatch.setattr("plugins.plugin_utils.redfish.bios._JOB_POLL_S", 0)
    take, held = bmc.patch, []

    def answer():
        if len(answers) == 1 and takes_effect:
            take(*held)
        return answers.pop(0)

    bmc.patch = lambda *request: held.extend(request) or (202, {})
    bmc.location = f"{bmc.variables['bmc_url']}/redfish/v1/TaskService/7"
    answering(bmc, {"/redfish/v1/TaskService/7": answer})


@on(LENOVO)
@pytest.mark.parametrize(
    "answers",
    [[(202, {}), (202, {}), (200, {})], [(200, {"TaskState": "Running"}), (200, {"TaskState": "Completed"})]],
    ids=["monitor", "task"],
)
def test_a_change_that_a_task_carries_out_is_awaited(bmc, monkeypatch, answers):
    with_a_task(bmc, monkeypatch, list(answers), takes_effect=True)
    assert queue(bmc, {"smt": False}) == bmc.pending != {}


@on(LENOVO)
@pytest.mark.parametrize(
    ("last", "words"),
    [
        ((200, {"TaskState": "Exception", "Messages": [{"Message": "In POST"}]}), "has failed: In POST"),
        ((200, {}), "does not show it as pending"),
    ],
)
def test_a_task_that_ends_without_the_change_is_a_failure(bmc, monkeypatch, last, words):
    with_a_task(bmc, monkeypatch, [(202, {}), last], takes_effect=False)
    assert words in refusal(bmc, {"smt": False})


@on(SUPERMICRO)
@pytest.mark.parametrize("is_linked", [True, False])
def test_amis_pending_values_need_not_exist_before_they_are_written(bmc, is_linked):
    """Supermicro's recording, changed to behave as AMI's firmware does."""
    path, root, take = f"{bmc.bios['@odata.id']}/SD", bmc.get("/redfish/v1/")[1], bmc.patch
    bmc.settings["@odata.id"] = path
    bmc.bios["@Redfish.Settings"] = {"SettingsObject": {"@odata.id": path}}
    shown = {key: value for key, value in bmc.bios.items() if is_linked or key != "@Redfish.Settings"}
    answers = {
        "/redfish/v1/": lambda: (200, {**root, "Vendor": "AMI"}),
        bmc.bios["@odata.id"]: lambda: (200, shown),
        path: lambda: (200, {"Attributes": bmc.pending}) if bmc.pending else (404, {}),
    }
    answering(bmc, answers)
    bmc.patch = lambda at, body, if_match: take(at, body, bmc.etag) if if_match == "*" else (428, {})
    assert queue(bmc, {"smt": False}) == bmc.pending != {}


@on(SUPERMICRO)
def test_what_a_dgx_h100s_ami_firmware_shows(bmc):
    """Its pending values repeat all attributes, with booleans and nulls, and only another version has a registry."""
    bmc.current.clear()
    bmc.current.update(TurboMode="Enable", OROM988=False, IPMI565=60, AdminPassword=None)
    bmc.bios["AttributeRegistry"] = "BiosAttributeRegistry113.1.1.3"
    answers = {
        bmc.settings["@odata.id"]: lambda: (200, {"Attributes": bmc.current | bmc.pending, "@odata.etag": bmc.etag}),
        "/redfish/v1/Registries": lambda: (200, {"Members": [{"@odata.id": "/r/BiosAttributeRegistry107.1.0.7"}]}),
    }
    answering(bmc, answers)
    assert "does not show the value of AdminPassword" in refusal(bmc, {"AdminPassword": PASSWORD})
    pinned = {"TurboMode": False, "OROM988": "Enabled", "IPMI565": "30"}
    assert connect(bmc).compare(pinned)["unchecked"] == sorted(pinned)
    assert queue(bmc, pinned) == {"TurboMode": "Disable", "OROM988": True, "IPMI565": 30}
    bmc.reboot()
    assert connect(bmc).compare(pinned)["changes"] == {}


@pytest.mark.parametrize(("now", "typed"), [("00:00", "12:00"), ("0042", "0100")])
def test_text_that_yaml_has_made_a_number_is_not_sent(bmc, now, typed):
    bmc.current["Odd"] = now
    assert "YAML reads 12:00 as 720 and 010 as 8" in refusal(bmc, {"Odd": yaml.safe_load(typed)})
    assert queue(bmc, {"Odd": typed}) == {"Odd": typed}


@pytest.mark.parametrize("result", ["ReadOnly", "CurrentValue"])
def test_a_dependency_without_a_result_is_passed_over(bmc, result):
    condition = {"MapFromAttribute": "LogicalProc", "MapFromProperty": "CurrentValue", "MapFromCondition": "EQU"}
    rule = {"MapFrom": [{**condition, "MapFromValue": "Disabled"}], "MapToAttribute": "LogicalProc"}
    bmc.registry["RegistryEntries"]["Dependencies"].append({"Dependency": {**rule, "MapToProperty": result}})
    assert queue(bmc, {"smt": False}) == {"LogicalProc": "Disabled"}


def test_a_dependency_without_a_value_is_passed_over(bmc):
    condition = {"MapFromAttribute": "BootMode", "MapFromProperty": "CurrentValue", "MapFromCondition": "EQU"}
    lock = {"MapFrom": [condition], "MapToAttribute": "LogicalProc", "MapToProperty": "ReadOnly", "MapToValue": True}
    bmc.registry["RegistryEntries"]["Dependencies"].append({"Dependency": lock})
    assert queue(bmc, {"smt": False}) == {"LogicalProc": "Disabled"}


def test_tls_is_verified_unless_the_site_says_otherwise(bmc):
    assert "its certificate is not trusted" in refusal(bmc, {"smt": False}, bmc_ca_file=None)
    assert queue(bmc, {"smt": False}, bmc_ca_file=None, bmc_validate_certs=False)


def test_another_machines_bmc_is_refused(bmc):
    swapped = "44454c4c-4200-1030-8054-b4c04f4e3033"
    for identity in ({"uuid": UUID.upper()}, {"uuid": swapped}, {"uuid": "0" * 32, "serial": "B0T4N03"}):
        assert connect(bmc, identity).version == "1.8.2"
    with pytest.raises(TuningError, match="which is not this node"):
        connect(bmc, {"uuid": "0" * 32, "serial": "B0T4N30"})


@pytest.mark.parametrize("serial", ["B0T4N03", "0123456789", "Default string", "To Be Filled By O.E.M.", "N/A"])
def test_a_uuids_digits_in_another_order_or_a_placeholder_serial_prove_nothing(bmc, serial):
    bmc.serial = serial
    neighbour = {"uuid": UUID[:-4] + "3330", "serial": None if serial == "B0T4N03" else serial}
    with pytest.raises(TuningError, match="which is not this node"):
        connect(bmc, neighbour)
    assert connect(bmc, {**neighbour, "uuid": UUID}).version == "1.8.2"


def test_a_neighbour_in_the_same_chassis_is_not_changed(bmc):
    neighbours = connect(bmc, {"uuid": UUID[:-1] + "4", "serial": bmc.serial})
    with pytest.raises(TuningError, match="has this node's serial number but not its UUID"):
        neighbours.queue({"smt": False}, dry_run=False)
    assert (bmc.patches, neighbours.compare({"smt": True})["changes"]) == ([], {})


def test_one_of_several_systems_must_be_named(bmc):
    bmc.systems.append("/redfish/v1/Systems/HGX_Baseboard_0")
    assert "its systems are 1, HGX_Baseboard_0" in refusal(bmc, {"smt": False})
    assert queue(bmc, {"smt": False}, bmc_system=1)


def test_a_link_to_elsewhere_is_not_followed(bmc):
    bmc.systems = [".invalid/redfish/v1/Systems/1"]
    assert "not a path of its own" in refusal(bmc, {"smt": False})
