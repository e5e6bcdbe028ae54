"""Which CPUs the system keeps, and how the rest are isolated."""

import pytest

from .machine import CPU, Machine
from .planned import add_site_arguments, facts_of, plan_for, plan_from, refusal_for, sections_of


def add_interrupts(machine, count, name="eth0"):
    machine.write("proc/interrupts", "\n".join(f"{number}: 0 PCI-MSI {name}" for number in range(count)))


def test_low_noise_keeps_a_core_on_each_socket_and_quiets_the_rest(tmp_path):
    plan = plan_for(Machine(tmp_path, cores=4), profile="low_noise")
    assert (plan["housekeeping_cpus"], plan["job_cpus"]) == ("0-1,8-9", "2-7,10-15")
    assert plan["kernel_args"] == [
        "nohz_full=2-7,10-15",
        "rcu_nocbs=2-7,10-15",
        "irqaffinity=0-1,8-9",
        "isolcpus=managed_irq,2-7,10-15",
        "skew_tick=1",
        "tsc=nowatchdog",
    ]


def test_the_default_profile_gives_jobs_every_cpu_without_a_reboot(machine):
    plan = plan_for(machine)
    assert (plan["job_cpus"], plan["kernel_args"], plan["reboot_reasons"], plan["blockers"]) == ("0-7", [], [], [])


def test_profile_none_plans_nothing(machine):
    assert sections_of(plan_for(machine, profile="none")) == {}


@pytest.mark.parametrize(("cores", "cpus"), [(1, "0-1"), (2, "0-1,4-5"), (3, "0-5")])
def test_cores_come_from_the_sockets_in_turn(machine, cores, cpus):
    assert plan_for(machine, housekeeping_cores=cores)["housekeeping_cpus"] == cpus


def test_one_policy_gives_each_machine_its_own_plan(tmp_path):
    small, large = Machine(tmp_path / "small", cores=16), Machine(tmp_path / "large", cores=32)
    assert plan_for(small, housekeeping_cores=2)["job_cpus"] == "2-31,34-63"
    assert plan_for(large, housekeeping_cores=2)["job_cpus"] == "2-63,66-127"
    assert "no online CPU 64-127" in refusal_for(small, housekeeping_cpus="2-127")


def test_listed_cpus_win_over_a_count_and_n_is_the_nodes_last_cpu(machine):
    assert plan_for(machine, housekeeping_cores=1, housekeeping_cpus="0-1,6-N")["job_cpus"] == "2-5"


@pytest.mark.parametrize("listed", ["0", "0-1"])
def test_with_smt_off_one_thread_is_a_whole_core(machine, listed):
    plan = plan_for(machine, smt=False, housekeeping_cpus=listed)
    assert (plan["housekeeping_cpus"], plan["job_cpus"], plan["kernel_args"][-1]) == ("0", "2,4,6", "nosmt")


def test_smt_cannot_be_switched_on_against_the_site(tmp_path):
    machine = Machine(tmp_path, threads=1)
    machine.write(f"{CPU}/smt/control", "off")
    assert "the site has switched SMT off" in refusal_for(machine, smt=True)


def test_the_boot_cpu_cannot_be_isolated(machine):
    assert refusal_for(machine, housekeeping_cpus="2-3").endswith("add 0-1")


def test_interrupt_vectors_set_the_least_housekeeping(tmp_path):
    machine = Machine(tmp_path, cores=8, threads=1)
    add_interrupts(machine, 1400)
    assert "at least 7 housekeeping CPUs" in refusal_for(machine, housekeeping_cores=2)
    assert plan_for(machine, profile="low_noise")["housekeeping_cpus"] == "0-3,8-10"
    assert plan_for(machine, profile="low_noise", cpu_isolation=False)["housekeeping_cpus"] == "0,8"


def test_queues_that_the_kernel_spreads_need_no_vector(machine):
    add_interrupts(machine, 1400, "nvme0q1")
    assert plan_for(machine, housekeeping_cores=1)["housekeeping_cpus"] == "0-1"


def test_load_balancing_ends_only_on_request(machine):
    plan = plan_for(machine, housekeeping_cores=1, isolcpus_domain=True)
    assert "isolcpus=domain,managed_irq,2-7" in plan["kernel_args"]


def test_the_sites_own_domain_isolation_is_reported(machine):
    add_site_arguments(machine, "isolcpus=2-7")
    assert "isolcpus=2-7 ends load balancing" in " ".join(plan_for(machine)["warnings"])


def test_an_old_kernel_gets_no_flag_that_it_would_choke_on(machine):
    facts = facts_of(machine)
    facts["kernel"]["target_release"] = "5.4.0"
    assert not [word for word in plan_from(facts, profile="low_noise")["kernel_args"] if "isolcpus" in word]


def test_the_sites_own_isolation_blocks_only_where_it_differs(machine):
    add_site_arguments(machine, "nohz_full=2,3,4,5,6,7")
    assert plan_for(machine, housekeeping_cores=1)["blockers"] == []
    assert "contradicts node_tuning_cpu_isolation" in plan_for(machine, housekeeping_cores=2)["blockers"][0]


def test_exempt_interrupts_need_no_housekeeping_cpu(machine):
    add_interrupts(machine, 512, "mlx5_comp0@pci:0000:3b:00.0")
    assert plan_for(machine, profile="low_noise", housekeeping_cores=1)["housekeeping_cpus"] == "0-1"
