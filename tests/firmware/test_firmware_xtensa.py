"""The core and the exported header, as Xtensa machine code under qemu."""

import os

import pytest

from upright.firmware.build import Firmware
from upright.firmware.xtensa.emulator import count_instructions, missing_tools, replay
from upright.firmware.xtensa.tape import TapedCore
from upright.models.robot import load_robot
from upright.robot.twin import Twin
from upright.robot.twin.circuit import IMU
from upright.training.bot_lqr import design_lqr

pytestmark = pytest.mark.skipif(
    bool(missing_tools()) and not os.environ.get("CI"),
    reason=f"no Xtensa tools: {', '.join(missing_tools())}",
)


@pytest.mark.parametrize("robot", ["bala2", "kit"])
def test_xtensa_code_repeats_a_whole_run_bit_for_bit(robot):
    twin = Twin(None if robot == "bala2" else design_lqr(load_robot(robot)), boot=False)
    twin.core = core = TapedCore(twin.firmware, twin.circuit)
    core.receive_serial(b'{"do":"hello"}\n{"do":"log"}\n')
    for step in range(1400):
        if 400 < step < 700:
            core.receive_serial(b'{"vel":0.73,"yaw":-3.1e-1}\n{"ping":7}\njunk\n')
        if step == 600:
            twin.circuit.failures[IMU] = 1
        if step == 900:
            twin.world.do("lift")
        if step == 1300:
            core.receive_serial(b'{"do":"excite"}\n')
        twin.step()
        core.poll_serial()
    done = bytes(core.tape.outputs)
    for seen in (b'"self_test":true', b'"balancing"', b'"picked_up"', b'"exciting"'):
        assert seen in done
    assert replay(twin.firmware, bytes(core.tape.inputs)) == done


def test_a_step_of_the_bundled_controller_is_within_its_budget():
    assert 200 < count_instructions(Firmware.of().header) <= 11_000
