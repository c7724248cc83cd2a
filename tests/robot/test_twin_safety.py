"""Each fault, injected into the real firmware as it balances a simulated robot."""

import re
from dataclasses import replace

import numpy as np
import pytest

from upright.robot.twin import Twin
from upright.robot.twin.circuit import BASE, GAUGE, IMU

FOREVER = 10**9


def outcome(link):
    status = link.status()
    return status.state, status.reason


def assert_stops(twin, link, reason, within, state="stopped"):
    twin.run(within)
    for _ in range(20):
        assert not twin.circuit.duty.any()
        twin.step()
    assert outcome(link) == (state, reason)


def assert_balances(twin, link, after=0.0):
    twin.run(after)
    assert outcome(link) == ("balancing", "")
    assert not twin.world.standing and abs(twin.world.plant.pitch[0]) < 0.2


def assert_recovers_only_on_start(twin, link):
    twin.world.do("stand")
    twin.run(4)
    assert link.status().state == "stopped"
    link.send({"do": "start"})
    assert_balances(twin, link, after=4)


def press_button(twin, seconds=0.1):
    twin.circuit.button_down = True
    twin.run(seconds)
    twin.circuit.button_down = False
    twin.run(0.05)


def with_header(firmware, pattern, replacement):
    header, count = re.subn(pattern, replacement, firmware.header, count=1)
    assert count == 1
    return replace(firmware, header=header)


def test_it_drives_as_the_stick_says_despite_the_gyros_bias(either_twin):
    twin, link = either_twin, either_twin.link()
    twin.stick = (0.8, 0.5)
    twin.run(3)
    status, truth = link.status(), twin.world.plant.motion[0]
    limits = twin.world.plant.dynamics
    asked = [0.8 * limits.speed_limit, -0.5 * limits.yaw_limit]
    assert [status.speed_command, status.yaw_command] == pytest.approx(asked, abs=0.001)
    assert truth == pytest.approx(asked, abs=0.1)
    assert truth == pytest.approx([status.speed, status.yaw_rate], abs=0.1)
    assert status.pitch == pytest.approx(twin.world.plant.pitch[0], abs=0.05)


def test_rough_driving_and_shoves_raise_no_false_alarm(either_twin):
    twin, link, rng = either_twin, either_twin.link(), np.random.default_rng(0)
    for _ in range(20):
        twin.stick = tuple(rng.choice([-1, 0, 1], 2))
        twin.run(rng.uniform(0.3, 1.5))
        assert link.status().state == "balancing"
    twin.stick = None
    for share in (0.35, -0.35):
        twin.run(3)
        twin.world.shove(share)
    assert_balances(twin, link, after=3)


def test_a_command_lasts_half_a_second_and_balancing_goes_on(twin):
    link = twin.link()
    link.send({"vel": 1, "yaw": 1})
    twin.run(0.45)
    assert link.status().speed_command == 0.5
    twin.run(0.03)
    assert (link.status().speed_command, link.status().yaw_command) == (0, 0)
    assert_balances(twin, link, after=3)
    assert abs(twin.world.plant.motion[0, 0]) < 0.05


def test_a_fall_stops_the_motors_and_standing_it_up_arms_it_again(either_twin):
    twin, link = either_twin, either_twin.link()
    twin.world.shove(3)
    assert_stops(twin, link, "fell", within=0.6, state="waiting")
    twin.run(2)
    twin.world.do("stand")
    assert_balances(twin, link, after=4)


def swing(twin, degrees, seconds):
    """Have the hand take it to this lean, and keep it there."""
    twin.world.hold(1.4)
    while twin.world.plant.pitch[0] < np.radians(degrees):
        twin.step()
    twin.world.hold(twin.world.plant.pitch[0])
    twin.run(seconds)


@pytest.mark.parametrize(("degrees", "spared", "within"), [(41, 0.15, 0.12), (47, 0, 0.01)])
def test_the_lean_of_a_hard_recovery_is_a_fall_only_if_it_lasts(twin, degrees, spared, within):
    link = twin.link()
    twin.world.grip_wheels(np.zeros(2))  # or they would run away first
    swing(twin, degrees, spared)
    assert twin.circuit.duty.any() == bool(spared)
    assert_stops(twin, link, "fell", within, state="waiting")


@pytest.mark.parametrize("lean", [0, 0.2, -0.2])
def test_a_pick_up_stops_it_until_it_has_been_laid_down(either_twin, lean):
    twin, link = either_twin, either_twin.link()
    twin.world.hold(lean, lifted=True)
    # Exactly at its balance point it may ask nothing of its wheels, as it would on the floor.
    brisk = 0.2 * twin.world.plant.dynamics.top_speed / twin.robot.wheels.radius
    while np.abs(twin.world.plant.wheel_speed).max() < brisk and twin.time < 20:
        twin.step()
    assert_stops(twin, link, "picked_up", within=1)
    twin.run(3)
    assert outcome(link) == ("stopped", "picked_up")
    twin.world.do("tip")
    twin.run(1)
    assert outcome(link) == ("waiting", "picked_up")
    twin.world.do("stand")
    assert_balances(twin, link, after=4)


def test_a_pick_up_is_noticed_on_a_weak_battery(twin):
    link = twin.link()
    twin.world.plant.sim.expand("actuator_gear")[:] *= 0.6
    twin.world.hold(0.1, lifted=True)
    assert_stops(twin, link, "picked_up", within=2)


def test_blocked_wheels_stop_it(either_twin):
    twin, link = either_twin, either_twin.link()
    twin.world.hold(0.3)
    twin.world.grip_wheels(np.zeros(2))
    assert_stops(twin, link, "stalled", within=1.5)


@pytest.mark.parametrize("chip", [IMU, BASE])
def test_a_single_failed_transfer_is_not_used_as_data(twin, firmwares, chip):
    unharmed, link = Twin(firmwares["bala2"]), twin.link()
    twin.stick = unharmed.stick = (1, 0)
    twin.run(2), unharmed.run(2)
    twin.circuit.failures[chip] = 1
    for _ in range(40):
        twin.step(), unharmed.step()
        assert twin.circuit.duty == pytest.approx(unharmed.circuit.duty, abs=0.12)
    assert link.status().bus_errors == 1
    assert_balances(twin, link, after=1)


@pytest.mark.parametrize(("chip", "garbage"), [("imu", 0), ("imu", 0xFF), ("base", 0x7F)])
def test_a_read_that_succeeds_with_garbage_is_not_used_either(twin, monkeypatch, chip, garbage):
    link = twin.link()
    with monkeypatch.context() as patch:
        patch.setattr(getattr(twin.circuit, chip), "read", lambda _, n: bytes([garbage] * n))
        twin.step()
    for _ in range(40):
        twin.step()
        assert np.abs(twin.circuit.duty).max() < 0.4
    assert link.status().bus_errors >= 1
    assert_balances(twin, link, after=1)


def test_counters_may_wrap(twin, monkeypatch):
    link, feel = twin.link(), twin.circuit.feel
    shift = 2**31 - 1000 - twin.world.sense().ticks.min()
    monkeypatch.setattr(twin.circuit, "feel", lambda r: feel(r._replace(ticks=r.ticks + shift)))
    twin.circuit.clock += 2**32 - 1_000_000 - twin.circuit.clock
    twin.stick = (1, 0)
    assert_balances(twin, link, after=4)
    assert min(twin.circuit.base.counts) > 2**31
    assert link.status().speed == pytest.approx(0.5, abs=0.1) and link.status().overruns == 1


def test_repeated_bus_errors_stop_it(either_twin):
    twin, link = either_twin, either_twin.link()
    twin.circuit.failures[IMU] = FOREVER
    assert_stops(twin, link, "bus", within=0.03)
    twin.circuit.failures.clear()
    assert_recovers_only_on_start(twin, link)


def test_a_flaky_bus_stops_it_too(twin):
    link = twin.link()
    for _ in range(20):
        twin.circuit.failures[IMU] = 1
        twin.run(0.015)
    assert outcome(link) == ("stopped", "bus")


def test_a_stuck_bus_is_freed_so_that_the_base_hears_the_stop(twin):
    link, twin.stick = twin.link(), (1, 0)
    twin.run(1)
    twin.circuit.bus_stuck = True
    assert_stops(twin, link, "bus", within=0.04)


def test_frozen_readings_stop_it(either_twin):
    twin, link = either_twin, either_twin.link()
    twin.circuit.imu.frozen = True
    assert_stops(twin, link, "frozen", within=0.05)


def test_an_imu_that_lost_its_power_is_set_up_again(twin):
    link = twin.link()
    twin.circuit.imu.reset()
    assert_stops(twin, link, "bus", within=0.05)
    assert_recovers_only_on_start(twin, link)


def test_a_nan_from_the_controller_never_reaches_the_motors(firmwares):
    poison = r"\g<0> if (input->speed == UPRIGHT_MAX_SPEED) duty[1] = (duty[0] - duty[0]) / 0.0f;"
    twin = Twin(with_header(firmwares["bala2"], r"duty\[1\] = state->duty\[1\];", poison))
    link = twin.link()
    link.send({"vel": 1, "yaw": 0})
    assert_stops(twin, link, "nan", within=0.005)


def test_one_overrun_is_counted_and_several_stop_it(twin):
    link = twin.link()
    twin.circuit.clock += 4000
    assert_balances(twin, link, after=0.5)
    assert link.status().overruns == 1
    for _ in range(5):
        twin.circuit.clock += 4000
        twin.step()
    assert_stops(twin, link, "overrun", within=0)


def test_the_button_stops_and_starts_it_but_a_glitch_does_not(either_twin):
    twin, link = either_twin, either_twin.link()
    press_button(twin, 0.01)
    assert_balances(twin, link)
    press_button(twin, 1)
    assert_stops(twin, link, "button", within=0)
    twin.world.do("stand")
    press_button(twin)
    assert_balances(twin, link, after=4)


def test_a_watcher_can_stop_it(either_twin):
    twin, link = either_twin, either_twin.link()
    twin.stick = (1, 0)
    twin.run(0.5)
    link.send({"do": "stop"})
    assert_stops(twin, link, "client", within=0.005)
    twin.stick = None
    assert_recovers_only_on_start(twin, link)


def test_an_empty_battery_warns_while_balancing_but_prevents_arming(twin):
    link = twin.link()
    twin.circuit.gauge.percent = 0
    assert_balances(twin, link, after=2)
    assert link.status().battery == 0
    twin.world.shove(3)
    twin.run(2)
    twin.world.do("stand")
    assert_stops(twin, link, "battery", within=4, state="waiting")
    twin.circuit.gauge.percent = 50
    assert_balances(twin, link, after=3)
    assert link.status().battery == 50


def test_after_a_hang_the_boot_zeroes_the_motors_first_and_stays_stopped(either_twin):
    twin = either_twin
    twin.stick = (1, 0)
    twin.run(1)
    twin.hung, twin.stick = True, None
    twin.run(0.1)
    assert twin.circuit.duty.all()
    twin.circuit.bus_stuck = True  # the reset came in the middle of a transfer
    twin.reboot(crashed=True)
    assert not twin.circuit.duty.any()
    link = twin.link()
    assert_stops(twin, link, "watchdog", within=6)
    assert_recovers_only_on_start(twin, link)


def test_a_disarmed_robot_zeroes_its_motors_again_and_again(twin):
    twin.link().send({"do": "stop"})
    twin.run(1)
    twin.circuit.base.duty = [0.5, 0.5]
    twin.step()
    assert not twin.circuit.duty.any()


def test_it_neither_calibrates_nor_arms_while_it_moves_or_leans(firmwares):
    twin = Twin(firmwares["bala2"], boot=False)
    link = twin.link()

    def wave():
        for step in range(800):
            twin.world.hold(0.12 * np.sin(step / 15))
            twin.step()
            assert not twin.circuit.duty.any()

    wave()
    assert link.status().state == "starting"
    twin.world.hold(0.4)
    twin.run(4)
    assert link.status().state == "waiting"
    wave()
    twin.world.do("stand")
    assert_balances(twin, link, after=2)
    assert twin.circuit.gauge.control & twin.circuit.gauge.STAY_ON


def test_a_stop_during_boot_holds(firmwares):
    twin = Twin(firmwares["bala2"], boot=False)
    link = twin.link()
    link.send({"do": "stop"})
    assert_stops(twin, link, "client", within=4)


@pytest.mark.parametrize(("address", "reason"), [(IMU, "no_imu"), (BASE, "no_base")])
def test_a_missing_chip_is_named_and_looked_for_again(firmwares, address, reason):
    twin = Twin(firmwares["bala2"], boot=False)
    link, chip = twin.link(), twin.circuit.chips.pop(address)
    assert_stops(twin, link, reason, within=3, state="failed")
    twin.circuit.chips[0x69 if address == IMU else address] = chip
    assert_balances(twin, link, after=4)


def test_an_unknown_imu_is_refused_but_a_missing_gauge_is_not(firmwares):
    twin = Twin(firmwares["bala2"], boot=False)
    link, twin.circuit.imu.identity = twin.link(), 0x24
    del twin.circuit.chips[GAUGE]
    assert_stops(twin, link, "no_imu", within=1, state="failed")
    twin.circuit.imu.identity = 0x98
    assert_balances(twin, link, after=4)
    assert link.status().battery is None


def test_a_controller_that_fails_its_test_vectors_never_arms(firmwares):
    twin = Twin(with_header(firmwares["bala2"], r"duty\[1\] = state->duty\[1\];", "duty[1] = 0;"))
    link = twin.link()
    link.send({"do": "start"})
    assert_stops(twin, link, "self_test", within=1, state="failed")
    assert link.status().battery is None  # it was never read, which is not empty
