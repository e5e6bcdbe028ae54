"""Who took how much time from a CPU, in made-up traces."""

import pytest

from plugins.module_utils.operations.diagnosis import reading, why
from plugins.module_utils.operations.diagnosis.ledger import SLOTS, Ledger, Source

from .made_up_trace import (
    CRON,
    DIAGNOSIS,
    IDLE,
    IN_HARD,
    IN_SOFT,
    KSWAPD,
    LENGTH_US,
    RIVAL,
    SOLVER,
    SOLVERS_HELPER,
    SPINNER,
    UNBOUND,
    WORKER,
    Task,
    Trace,
    causes,
    followed,
    gaps,
    owners_of,
    ranked,
)

ETH0 = "interrupt: eth0-rx-0 30"


@pytest.fixture
def follow(tmp_path):
    return lambda trace, cpus=None: followed(trace.text, owners_of(tmp_path), cpus)


@pytest.fixture
def found(follow):
    return lambda trace, cpus=None: causes(follow(trace, cpus))


def test_a_quiet_cpu_has_no_cause(found):
    assert found(Trace()) == found(Trace(SPINNER), {2: gaps()}) == {}


def test_a_thread_is_charged_its_turns_less_the_interrupts_in_them(follow):
    tracks = follow(
        Trace().turn(100, 400, CRON).irq(200, 220, task=CRON).turn(1000, 1050, CRON).turn(2000, 2007, KSWAPD)
    )
    assert causes(tracks) == {"thread: cron": (2, 330), ETH0: (1, 20), "kernel_thread: kswapd": (1, 7)}
    assert (tracks[2].switches, tracks[2].interrupts, ranked(tracks).causes()[0]["longest_us"]) == (6, 1, 280)


def test_nothing_is_taken_from_a_job_that_sleeps(follow):
    trace = Trace().switch(100, SOLVER, CRON, "S").irq(150, 160, task=CRON).switch(200, CRON, IDLE, "S")
    tracks = follow(trace.irq(300, 310, task=IDLE).switch(400, IDLE, SOLVER))
    assert (causes(tracks), tracks[2].interrupts) == ({}, 2)


def test_a_job_that_went_to_another_cpu_waits_no_longer(found):
    trace = Trace().switch(100, SOLVER, CRON, "R+").switch(150, CRON, KSWAPD, "S").switch(151, IDLE, SOLVER, cpu=3)
    assert found(trace, {2: None, 3: None}) == {"thread: cron": (1, 50)}


def test_a_job_waits_for_as_long_as_any_of_its_threads_does(found):
    trace = Trace().switch(100, SOLVER, SOLVERS_HELPER).switch(200, SOLVERS_HELPER, SOLVER)
    trace.switch(300, SOLVER, CRON, "S").switch(340, CRON, SOLVERS_HELPER, "S")
    assert found(trace.switch(400, SOLVERS_HELPER, CRON, "S")) == {"thread: cron": (1, 40)}


def test_of_two_jobs_the_one_that_ran_less_is_the_disturbance(found):
    trace = Trace().switch(100, SOLVER, RIVAL).switch(300, RIVAL, SOLVER).switch(900, SOLVER, RIVAL)
    assert found(trace.switch(1000, RIVAL, SOLVER)) == {"thread: rival": (2, 300)}


def test_a_turn_that_outlasts_the_trace_is_charged_to_its_end(found):
    assert found(Trace().switch(100, SOLVER, CRON)) == {"thread: cron": (1, LENGTH_US - 100)}


def test_the_diagnosis_does_not_blame_itself(found):
    trace = Trace().turn(100, 200, DIAGNOSIS).send_call(300, "do_sync_core", DIAGNOSIS)
    assert found(trace.vector(310, 320, "call_function").call(312, 318, "do_sync_core")) == {}


def test_a_cpu_that_is_not_watched_is_left_out(found):
    assert found(Trace().irq(100, 110, cpu=3).turn(200, 300, CRON, cpu=3)) == {}


@pytest.mark.parametrize("name", ["a b", " next_pid=1 ", "x\ny", " pid=1 comm=x", "child_pid=", "==> R"])
def test_a_short_lived_process_has_the_unit_that_it_was_moved_to(follow, name):
    child = Task(name, 9000)
    trace = Trace().fork(10, CRON._replace(name=name), child).attach(20, child, "/system.slice/a b.service")
    [source] = follow(trace.turn(100, 130, child))[2].ledger.entries
    assert (source.owner.name, source.owner.unit) == (name.replace("\n", "?").lstrip(), "a b.service")


def test_a_child_has_its_parents_unit_although_its_number_was_anothers(follow):
    child = Task("logrotate", KSWAPD.pid)
    [source] = follow(Trace().fork(10, CRON, child).turn(100, 130, child))[2].ledger.entries
    assert (source.kind, source.owner.unit) == ("thread", "cron.service")


def test_lost_events_after_a_fork_or_an_nmi_do_no_harm(tmp_path):
    lost = b"CPU:0 [LOST 7 EVENTS]\n"
    text = Trace().fork(10, CRON, Task("x", 9000)).text + lost + Trace().nmi(50, 3).text + lost
    assert causes(followed(text, owners_of(tmp_path))) == {"interrupt: perf_event_nmi_handler NMI": (1, 3)}


def test_each_work_item_is_charged_to_its_function_and_who_queued_it(found):
    trace = Trace().queue(50, "lru_add_drain_per_cpu", CRON).turn(100, 200, WORKER)
    trace.work(105, 130, "lru_add_drain_per_cpu").work(140, 190, "vmstat_update")
    trace.queue(250, "flush [xfs]", CRON, IN_SOFT).turn(300, 330, UNBOUND).work(305, 325, "flush [xfs]", UNBOUND)
    assert found(trace) == {
        "workqueue: lru_add_drain_per_cpu cron kworker": (1, 40),
        "workqueue: vmstat_update kworker": (1, 60),
        "workqueue: flush [xfs] kworker/u": (1, 30),
    }


def test_a_work_item_that_sleeps_keeps_its_name_until_it_ends(found):
    trace = Trace().turn(100, 120, WORKER).turn(500, 530, WORKER).work(105, 525, "slow").turn(900, 902, WORKER)
    assert found(trace) == {"workqueue: slow kworker": (2, 50), "kernel_thread: kworker": (1, 2)}


def test_a_work_item_in_a_soft_interrupt_does_not_get_the_turn_of_the_thread_under_it(found):
    trace = Trace().turn(100, 1100, CRON).softirq(200, 220, "TASKLET", task=CRON)
    trace.work(202, 218, "usb_giveback_urb_bh", CRON, IN_SOFT)
    assert found(trace) == {"thread: cron": (1, 980), "workqueue: usb_giveback_urb_bh": (1, 20)}


@pytest.mark.parametrize(
    ("printed", "name"),
    [
        ("poll.isra.0", "poll"),
        ("poll.cold [mlx5_core]", "poll [mlx5_core]"),
        ("poll+0x0/0x40 [ib_core]", "poll [ib_core]"),
        ("0xffffffffc0a01230", "an unknown function"),
    ],
)
def test_a_function_has_the_same_name_on_every_node(found, printed, name):
    assert found(Trace().softirq(100, 110, "TIMER").timer(102, 108, printed)) == {f"timer: {name}": (1, 10)}


def test_an_interrupt_is_charged_the_soft_one_that_it_raises(found):
    trace = Trace().irq(100, 104).raise_softirq(102, "NET_RX").softirq(105, 135, "NET_RX").softirq(500, 509, "NET_RX")
    assert found(trace) == {ETH0: (1, 34), "softirq: NET_RX": (1, 9)}


def test_on_a_shared_line_only_the_handler_that_answered_counts(follow):
    tracks = follow(Trace().irq(100, 101, "usb", result="unhandled").irq(102, 110))
    assert (causes(tracks), tracks[2].interrupts) == ({ETH0: (1, 8)}, 1)


def test_nested_interrupts_are_each_charged_their_own_time(found):
    trace = Trace().softirq(100, 200, "RCU").irq(120, 150).nmi(140, 4)
    assert found(trace) == {"softirq: RCU": (1, 70), ETH0: (1, 26), "interrupt: perf_event_nmi_handler NMI": (1, 4)}


def test_an_nmi_that_seems_longer_than_what_it_interrupted_gives_no_negative_time(found):
    assert found(Trace().irq(100, 102).nmi(100, 9)) == {ETH0: (1, 0), "interrupt: perf_event_nmi_handler NMI": (1, 9)}


def test_an_nmi_is_read_by_the_names_of_its_fields(found):
    trace = Trace().nmi(100, 9, more=" source_bitmap: 0x2").nmi(200, 1, handled=0)
    assert found(trace) == {"interrupt: perf_event_nmi_handler NMI": (1, 10)}


def test_an_interrupt_that_the_trace_has_half_of_is_left_out(found):
    trace = Trace().add(5, "irq_handler_exit", "irq=30 ret=handled", IN_HARD).irq(100, 110)
    assert found(trace.add(900, "irq_handler_entry", "irq=31 name=late", IN_HARD)) == {ETH0: (1, 10)}


@pytest.mark.parametrize("function", ["tick_sched_timer", "tick_nohz_highres_handler", "tick_nohz_handler"])
def test_the_tick_is_counted_with_what_keeps_it_running(found, function):
    trace = Trace().tick(1000, function).add(1500, "tick_stop", "success=0 dependency=SCHED")
    trace.tick(2000, function).tick(3000, function).add(3500, "tick_stop", "success=1 dependency=NONE")
    assert found(trace.tick(4000, function)) == {"timer: tick": (2, 10), "timer: tick SCHED": (2, 10)}


def test_a_lone_tick_is_charged_to_the_timer_that_it_came_for(found):
    trace = Trace().tick(100_000).raise_softirq(100_002, "TIMER").softirq(100_006, 100_016, "TIMER")
    trace.timer(100_008, 100_014, "mce_timer_fn").tick(300_000).tick(600_000)
    assert found(trace) == {"timer: mce_timer_fn": (1, 15), "timer: tick": (2, 10)}


def test_two_timers_share_one_interrupt_and_each_belongs_to_whom_it_wakes(follow):
    trace = Trace().vector(100, 130, "local_timer").hrtimer(102, 110, "hrtimer_wakeup")
    trace.add(105, "sched_waking", "comm=cron pid=600 prio=120 target_cpu=002", IN_HARD)
    tracks = follow(trace.hrtimer(112, 128, "watchdog_timer_fn"))
    assert causes(tracks) == {"timer: hrtimer_wakeup cron": (1, 8), "timer: watchdog_timer_fn": (1, 22)}
    assert tracks[2].interrupts == 1


def test_a_call_has_its_sender_unless_that_was_an_interrupt(found):
    trace = Trace().send_call(90, "flush_tlb_func", SOLVERS_HELPER).vector(100, 110, "call_function")
    trace.call(102, 108, "flush_tlb_func").send_call(190, "sched_ttwu_pending", CRON, IN_HARD)
    trace.vector(200, 204, "call_function_single").call(201, 203, "sched_ttwu_pending").call(300, 350, "its_own")
    assert found(trace) == {"ipi: flush_tlb_func helper": (1, 10), "ipi: sched_ttwu_pending": (1, 4)}


def test_a_timer_that_another_cpu_runs_for_this_one_is_named(found):
    kick = "cpu=2 callsite=irq_work_queue_on+0x56/0x90 func=nohz_full_kick_func csd=8d"
    fields = "timer=ff function=dev_watchdog now=42 baseclk=42"
    trace = Trace().span(80, 95, "timer_expire", fields, "timer=ff", IN_SOFT, task=IDLE, cpu=0)
    trace.add(90, "csd_queue_cpu", kick, IN_SOFT, IDLE, 0).vector(100, 110, "call_function_single")
    trace.add(190, "csd_queue_cpu", kick, task=CRON, cpu=0).vector(200, 204, "call_function_single")
    assert found(trace) == {"timer: dev_watchdog": (1, 10), "ipi: nohz_full_kick_func cron": (1, 4)}


def test_what_it_costs_to_wake_a_worker_counts_as_the_workers(found):
    trace = Trace().vector(100, 110, "call_function_single").call(102, 108, "sched_ttwu_pending")
    trace.add(111, "tick_stop", "success=0 dependency=SCHED").tick(150)
    trace.turn(200, 230, WORKER).work(201, 219, "refresh_vm_stats").work(220, 229, "wq_barrier_func").tick(4150)
    trace.vector(500_000, 500_004, "call_function_single").call(500_001, 500_003, "sched_ttwu_pending").tick(900_000)
    assert found(trace) == {
        "workqueue: refresh_vm_stats kworker": (1, 10 + 5 + 30 + 5),
        "ipi: sched_ttwu_pending": (1, 4),
        "timer: tick SCHED": (1, 5),
    }


def test_a_short_turn_does_not_hide_a_tick_that_runs_for_another_reason(found):
    trace = Trace().add(1, "tick_stop", "success=0 dependency=SCHED")
    for at in range(1000, 101_000, 1000):
        trace.tick(at)
    trace.turn(30_500, 30_502, CRON).turn(60_500, 60_502, CRON)
    assert found(trace) == {"timer: tick SCHED": (92, 460), "thread: cron": (2, 4 + 8 * 5)}


def test_no_cause_came_0_times(found):
    trace = Trace().tick(50_000).raise_softirq(50_002, "TIMER").raise_softirq(50_003, "RCU")
    trace.softirq(50_006, 50_010, "TIMER").timer(50_007, 50_009, "poll").softirq(50_011, 50_013, "RCU")
    assert found(trace) == {"timer: poll": (1, 9)}


def test_before_linux_6_5_only_a_shootdown_has_a_name(found):
    trace = Trace().add(90, "tlb_flush", "pages:1 reason:remote ipi send (4)", task=SOLVERS_HELPER, cpu=3)
    trace.vector(100, 110, "call_function").add(105, "tlb_flush", "pages:1 reason:remote shootdown (1)", IN_HARD)
    trace.vector(200, 203, "call_function")
    assert found(trace) == {"ipi: flush_tlb_func helper": (1, 10), "ipi: function call": (1, 3)}


def test_a_reschedule_and_an_irq_work_have_their_senders_once(found):
    trace = Trace().add(90, "ipi_send_cpu", "cpu=2 callsite=wakeup_preempt+0x4/0x70 callback=0x0", task=CRON, cpu=0)
    trace.vector(100, 102, "reschedule").vector(200, 203, "reschedule")
    trace.add(290, "ipi_send_cpu", "cpu=2 callsite=irq_work_queue+0x2/0x50 callback=wake_up_klogd_work_func+0x0/0x9")
    assert found(trace.vector(300, 304, "irq_work")) == {
        "ipi: reschedule cron": (1, 2),
        "ipi: reschedule": (1, 3),
        "ipi: wake_up_klogd_work_func solver": (1, 4),
    }


def test_on_arm_a_call_counts_once_with_or_without_a_handler_around_it(follow):
    trace = Trace().span(100, 103, "ipi", "(Rescheduling interrupts)").send_call(190, "do_nothing", CRON)
    trace.irq(200, 210, "IPI", 2).span(201, 209, "ipi", "(Function call interrupts)").call(202, 208, "do_nothing")
    tracks = follow(trace)
    assert causes(tracks) == {"ipi: reschedule": (1, 3), "ipi: do_nothing cron": (1, 10)}
    assert tracks[2].interrupts == 2


def test_on_arm_the_cpus_timer_is_no_device(found):
    trace = (
        Trace().irq(100, 110, "arch_timer", 11).hrtimer(102, 108, "tick_sched_timer").irq(200, 202, "arch_timer", 11)
    )
    assert found(trace) == {"timer: tick": (1, 10), "timer: local timer": (1, 2)}


@pytest.mark.parametrize(
    ("bounds", "unexplained"),
    [
        ((98, 125), (0, 0, 0)),
        ((98, 168), (0, 0, 0)),
        ((98, 169), (1, 51, 51)),
        ((10, 16, 98, 125, 5000, 5300), (2, 306, 300)),
        ((90, 100, 100, 125), (1, 10, 10)),
    ],
)
def test_a_gap_is_unexplained_where_no_event_fills_it(follow, bounds, unexplained):
    own = gaps(*bounds)
    assert causes(follow(Trace(SPINNER).irq(100, 120), {2: own})) == {ETH0: (1, 20)}
    assert (own.count, own.stolen_us, own.longest_us) == unexplained


def test_a_turn_explains_a_gap_and_its_interrupts_do_not_count_twice(follow):
    own = gaps(99, 1500)
    tracks = follow(Trace(SPINNER).turn(100, 1100, CRON).irq(200, 400, task=CRON), {2: own})
    assert causes(tracks) == {"thread: cron": (1, 800), ETH0: (1, 200)}
    assert (own.count, own.stolen_us) == (1, 401)


def test_one_cause_on_two_cpus_is_summed_and_the_timeline_has_each_slots_worst(follow):
    trace = Trace().turn(5000, 22_000, CRON).irq(25_000, 29_000).irq(500_000, 500_010, cpu=3, task=RIVAL)
    ranking = ranked(follow(trace, {2: None, 3: None, 4: None}))
    cron, eth0 = ranking.causes()
    assert (cron["name"], eth0["cpus"], eth0["count"], eth0["stolen_us"]) == ("cron", [2, 3], 2, 4010)
    assert [(each["cpu"], each["stolen_us"], each["timeline"]) for each in ranking.per_cpu([cron])] == [
        (2, 21_000, [[0, 5000, 0], [1, 10_000, 0], [2, 6000, -1]]),
        (3, 10, [[50, 10, -1]]),
        (4, 0, []),
    ]


def test_time_outside_the_window_goes_to_its_first_and_last_slots():
    ledger, source = Ledger(1000, 1999, 5), Source("timer", "a")
    ledger.charge(source, 900, 7, 1)
    ledger.charge(source, 2505, 3, 1)
    assert list(ledger.entries[source].by_slot) == [7, *[0] * (SLOTS - 2), 3]


def test_endless_names_are_summed_up_and_no_time_is_lost(found, monkeypatch):
    monkeypatch.setattr(why, "MOST_ENTRIES", 2)
    trace = Trace()
    for number in range(50):
        trace.turn(100 * number, 100 * number + 10, CRON._replace(name=f"n{number}"))
    assert found(trace) == {"thread: n0": (1, 10), "thread: n1": (1, 10), "thread: other sources": (48, 480)}


def test_senders_are_forgotten_once_too_many_calls_are_on_their_way(found, monkeypatch):
    monkeypatch.setattr(reading, "_MOST_PENDING", 3)
    trace = Trace().send_call(1, "late", CRON)
    for number in range(3):
        trace.add(10, "csd_queue_cpu", f"cpu=5 callsite=a+0x1/0x2 func=b csd={number}", task=CRON, cpu=0)
    assert found(trace.vector(100, 110, "call_function").call(102, 108, "late")) == {"ipi: late": (1, 10)}
