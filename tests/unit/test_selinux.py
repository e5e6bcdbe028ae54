"""Each file's reader may read it under SELinux, and no check hands a descriptor to systemd."""

import os

import pytest

from plugins.module_utils.common import RUN, STATE
from plugins.module_utils.host import selinux
from plugins.module_utils.state.changes import Changes

from .fake_selinux import DEBIAN, EL, FakeSelinux
from .node_steps import LOW_NOISE, checks, not_passing, only, own_mount, tune

SYSCTLS = "/run/sysctl.d/zz-node-tuning.conf"


@pytest.fixture
def under(monkeypatch):
    policies = []

    def load(node, known):
        policies.append(FakeSelinux(node, known, monkeypatch))
        return policies[-1]

    yield load
    for policy in policies:
        policy.close()


def types_below(policy, top):
    walked = os.walk(policy.node.path(top))
    paths = [os.path.join(directory, name) for directory, _, names in walked for name in ["", *names]]
    assert len(paths) > 2
    return {policy.type_of(os.path.relpath(path, policy.node.root)) for path in paths}


@pytest.mark.parametrize(("known", "readable"), [(EL, "system_conf_t"), (DEBIAN, "etc_t")])
def test_systemd_sysctl_may_read_our_sysctls_by_a_type_that_the_policy_has(low_noise, under, known, readable):
    policy = under(low_noise, known)
    low_noise.reboot()
    assert (policy.type_of("/run/sysctl.d"), policy.type_of(SYSCTLS)) == ("etc_t", readable)


def test_a_file_that_an_earlier_release_left_unreadable_is_readable_once_rewritten(low_noise, under):
    policy = under(low_noise, EL)
    Changes(low_noise).write_file(SYSCTLS, b"vm.stat_interval = 10\n")
    assert (policy.type_of("/run/sysctl.d"), policy.type_of(SYSCTLS)) == ("var_run_t", "system_conf_t")


def test_the_hook_of_grub_mkconfig_may_read_what_a_run_stores(node, under):
    policy = under(node, DEBIAN)
    Changes(node).write_file(f"{STATE}/generations/base.json", b"{}")
    assert types_below(policy, STATE) == {"etc_t"}
    assert policy.type_of("/var/lib") == "var_lib_t"


def test_a_boot_puts_back_the_labels_that_restorecon_took(low_noise, under):
    policy = under(low_noise, DEBIAN)
    assert types_below(policy, STATE) == {"var_lib_t"}
    low_noise.reboot()
    assert types_below(policy, STATE) == types_below(policy, f"{RUN}/claims") == {"etc_t"}
    assert policy.type_of(RUN) == "var_run_t"


def test_a_mount_point_that_a_service_makes_in_run_can_be_mounted_on(node, under):
    policy = under(node, DEBIAN)
    tune(node, only(hugetlbfs_mounts=[own_mount(path="/run/huge")]))
    assert policy.type_of("/run/huge") == "var_run_t"


def test_a_file_of_the_sites_keeps_its_label(node, under):
    policy = under(node, EL)
    node.machine.write("var/lib/node-tuning-notes", "old")
    policy.set_type("/var/lib/node-tuning-notes", "system_conf_t")
    Changes(node).write_file("/var/lib/node-tuning-notes", b"new")
    assert policy.type_of("/var/lib/node-tuning-notes") == "system_conf_t"


def test_a_file_system_that_takes_no_labels_is_still_tuned(node, under):
    under(node, EL).can_label = False
    tune(node, LOW_NOISE)
    assert not_passing(node) == {}


def test_no_label_is_valid_where_selinux_is_off(node):
    assert not selinux.is_valid(node, "system_u:object_r:etc_t:s0")
    assert not node.exists("/sys/fs/selinux/context")


def test_a_job_is_tried_without_a_pipe_and_leaves_no_file(partitioned):
    before = partitioned.names(RUN)
    found = checks(partitioned)
    assert {found[name].status for name in ("slices.job_cpus", "slices.job_nodes", "huge_malloc.heap")} == {"pass"}
    assert partitioned.names(RUN) == before


def test_a_job_that_fails_is_reported_in_its_own_words(low_noise):
    del low_noise.programs["numactl"]
    check = checks(low_noise)["slices.job_cpus"]
    assert (check.status, check.found) == ("unknown", "sh: exec: numactl: not found")
