"""These share one cluster, and run in order."""

import json

from fleet import until

POLICY = {"profile": "partitioned", "gate": False}
LIVE = {"profile": "none", "thp": "never", "gate": False}
LOOSE_INIT = "/etc/systemd/system/init.scope.d"
# Slurm reads this file in place of a GPU's driver. Like a driver, it gives the cores of the GPU's NUMA node.
DETECTION = """[Unit]
Before=node-tuning.service slurmd.service
[Service]
Type=oneshot
ExecStart=sh -c 'cores=0-1; grep -q nohz_full /proc/cmdline && cores=1; \
echo "a100|4|$$cores|(null)|/dev/tty1" > /etc/slurm/fake_gpus.conf'
[Install]
WantedBy=multi-user.target
"""


def node_says(fleet):
    return fleet.guests["head"].ssh("scontrol show node n1").stdout


def configure(fleet, command):
    """In /etc/slurm, on every member."""
    for member in fleet.guests:
        fleet.out(member, f"cd /etc/slurm; {command}; sync")
    fleet.out("head", "systemctl restart slurmctld")
    fleet.out("n1", "systemctl restart slurmd")
    until(lambda: "SlurmdStartTime=2" in node_says(fleet))


def housekeeping(fleet):
    return json.loads((fleet.scratch / "reports/n1.json").read_text())["plan"]["housekeeping_cpus"]


def test_power_saving_blocks_a_drain_until_drained_nodes_are_exempt(fleet):
    saving = "SuspendProgram=/bin/true ResumeProgram=/bin/true SuspendTime=7200 ResumeTimeout=900"
    configure(fleet, f"printf '%s\\n' {saving} >> slurm.conf")
    assert "Add DRAIN to SuspendExcStates" in fleet.play("rollout", **LIVE, succeeds=False)
    assert (fleet.states(), fleet.drains()) == ({"n1": "blocked"}, [])
    configure(fleet, "echo SuspendExcStates=DRAIN >> slurm.conf")
    assert "needs work: 1" in fleet.play("survey", **LIVE)


def test_a_drain_stays_ours_when_a_registration_fails(fleet):
    fleet.hold("n1")
    fleet.play("rollout", **LIVE, one_pass=True)
    configure(fleet, "sed -i '/^NodeName/s/$/ TmpDisk=99999999/' slurm.conf")
    until(lambda: "INVALID_REG" in node_says(fleet) and "Reason=Low TmpDisk" in node_says(fleet))
    assert "draining: 1" in fleet.play("survey", **LIVE)
    configure(fleet, "sed -i 's/ TmpDisk=99999999//' slurm.conf")
    until(lambda: "INVALID_REG" not in node_says(fleet))
    fleet.release("n1")
    fleet.play("rollout", **LIVE)
    assert (fleet.states(), fleet.closed()) == ({"n1": "done"}, {})


def test_the_sites_own_cores_become_the_systems(fleet):
    configure(fleet, "sed -i '/^NodeName/s/$/ CoreSpecCount=1/' slurm.conf")
    assert "which Slurm keeps from jobs" in fleet.play("plan", profile="low_noise", cpu_isolation=False, succeeds=False)
    assert (housekeeping(fleet), "CpuSpecList" in " ".join(fleet.printed_lines("n1"))) == ("3", False)
    configure(fleet, "sed -i 's/CoreSpecCount=1/CpuSpecList=0,2/' slurm.conf")
    assert "# slurm.conf, for n1 NodeName=n1 MemSpecLimit=" in fleet.play("plan", **POLICY, succeeds=False)
    assert housekeeping(fleet) == "0,2"
    (words,) = [line.partition(" ")[2] for line in fleet.printed_lines("n1")]
    configure(fleet, f"sed -i '/^NodeName/s/$/ {words}/' slurm.conf")
    # Slurm drains a node whose slurmd has registered with the list that it had before.
    until(lambda: "INVALID_REG" not in node_says(fleet))
    fleet.out("head", "scontrol update NodeName=n1 State=RESUME; true")
    fleet.await_idle()


def test_a_node_whose_gpu_no_longer_fits_a_socket_is_rolled_back_and_not_opened(fleet):
    assert fleet.guests["n1"].ssh("sudo tee /etc/systemd/system/detection.service", DETECTION).returncode == 0
    fleet.out("n1", "systemctl enable --now detection")
    gres = "echo GresTypes=gpu >> slurm.conf; sed -i '/^NodeName/s/$/ Gres=gpu:a100:1/' slurm.conf"
    configure(fleet, f"{gres}; echo 'Name=gpu Type=a100 File=/dev/tty1' > gres.conf")
    assert "a GPU's cores are only a part of a socket" in fleet.play("rollout", **POLICY, succeeds=False)
    assert (fleet.states(), fleet.boots("n1"), fleet.closed()) == ({"n1": "rolled back"}, 3, {})


def test_with_detection_the_plan_foresees_that_and_its_line_mends_it(fleet):
    fleet.out("n1", "echo AutoDetect=nvidia > /etc/slurm/gres.conf")
    fleet.play("plan", **POLICY, succeeds=False)
    (line,) = [line for line in fleet.printed_lines("n1") if "AutoDetect" in line]
    assert line.startswith("NodeName=n1 AutoDetect=off Name=gpu Type=a100 File=/dev/tty1 Cores=0-1")
    fleet.out("n1", "systemctl disable detection")
    configure(fleet, f"rm -f fake_gpus.conf; echo '{line}' > gres.conf")
    fleet.play("rollout", **POLICY, retry_failed_trial=True)
    fleet.reconfigure("n1")
    assert fleet.closed() == {}
    assert (fleet.job_allowed("n1", cpus="2 --gres=gpu:1")[0], fleet.failing_checks("n1")) == ({1, 3}, {})


def test_a_node_that_fails_its_check_stays_closed_after_scontrol_reboot(fleet):
    configure(
        fleet, "printf '%s\\n' RebootProgram=/usr/sbin/reboot SlurmctldParameters=enable_configless >> slurm.conf"
    )
    fleet.out("n1", "rm /etc/slurm/*.conf; echo 'SLURMD_OPTIONS=\"--conf-server head\"' > /etc/default/slurmd")
    fleet.out("n1", f"mkdir {LOOSE_INIT}; printf '[Scope]\\nAllowedCPUs=0-3\\n' > {LOOSE_INIT}/site.conf; sync")
    fleet.cut_power("n1")
    until(lambda: fleet.guests["n1"].ssh("systemctl is-active slurmd").returncode == 0)
    assert fleet.closed()["n1"].startswith("node-tuning: boot check failed")
    boot = fleet.guests["n1"].boot_id()
    fleet.out("head", "scontrol reboot ASAP nextstate=RESUME n1")
    until(lambda: fleet.guests["n1"].boot_id() not in (boot, None, ""))
    fleet.out("n1", "systemctl is-system-running --wait; true")
    assert (fleet.out("n1", "systemctl is-active slurmd; true"), set(fleet.closed())) == ("inactive", {"n1"})


def test_resume_releases_it_though_its_configuration_comes_only_with_slurmd(fleet):
    assert fleet.guests["n1"].ssh("scontrol show node n1").returncode != 0
    fleet.out("n1", "node-tuning resume")
    fleet.await_idle()
