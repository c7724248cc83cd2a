"""A model's actuators as a DC motor, where their numbers could be a real motor's."""

import math

import mujoco
import numpy as np

from upright.models.dynamics import RPM
from upright.models.guessing import TYPICAL_PACE, TYPICAL_PULL
from upright.models.importing.assembly import Assembly
from upright.models.importing.stance import Stance
from upright.models.importing.wheels import ON_A_JOINT

# Models often give numbers such as 1000 N m, which only mean "enough".
PLAUSIBLE_PULL, PLAUSIBLE_PACE = (0.1, 5.0), (0.2, 8.0)
SERVO_PULL = 15.0  # believed of a motor that has a believable free speed too
UNLIMITED = 1e6


def declared_motor(
    assembly: Assembly, stance: Stance, typical: dict[str, float]
) -> dict[str, float]:
    """Those of the robot file's motor values that the model gives and that can be believed."""
    model, notes, wheel = assembly.model, assembly.source.notes, stance.wheels[0]
    # Of a wheel's hinges, the driven one: the others are backlash.
    joints = {wheel.joint, *np.flatnonzero(np.isin(model.jnt_bodyid, list(wheel.bodies))).tolist()}
    delays = model.actuator_delay.copy()
    model.actuator_delay[:] = 0  # or a command would not act at once
    stall, speed, joint = max((*_bench_test(assembly, joint), joint) for joint in joints)
    dof = model.jnt_dofadr[joint]
    pull = TYPICAL_PULL * stall / typical["stall_torque"]
    pace = TYPICAL_PACE * speed / RPM / typical["free_speed"]
    own = (model.actuator_trnid[:, 0] == joint) & np.isin(model.actuator_trntype, ON_A_JOINT)
    delay = float(delays[own].max(initial=0))
    motor = {"delay": delay} if 0 < delay <= 0.1 else {}
    if PLAUSIBLE_PULL[0] < pull < (SERVO_PULL if pace < PLAUSIBLE_PACE[1] else PLAUSIBLE_PULL[1]):
        motor["stall_torque"] = stall
    elif 0 < stall < UNLIMITED / 100:
        notes.append(
            f"Its motors' {stall:.4g} N m would pull {pull:.1f} times its weight, which is unlike "
            f"a real motor; a typical torque is guessed instead."
        )
    if PLAUSIBLE_PACE[0] < pace < PLAUSIBLE_PACE[1]:
        motor["free_speed"] = speed / RPM
    if typical.keys() <= motor.keys():
        friction = min(float(model.dof_frictionloss[dof]) / stall, 0.3)
        if friction > 0:
            motor["friction"] = friction
        rotors = model.actuator_armature * model.actuator_gear[:, 0] ** 2
        if (armature := model.dof_armature[dof] + rotors[own].sum()) > 0:
            inertia = armature + assembly.weigh(wheel.bodies)[0] * wheel.radius**2 / 2
            motor["lag"] = float(np.clip(inertia * speed / (stall * (1 - friction)), 0.001, 10))
    return motor


def _bench_test(assembly: Assembly, joint: int) -> tuple[float, float]:
    """A joint's stall torque and free speed at full command, whatever kind its actuator is."""
    model, data = assembly.model, assembly.data
    dof = model.jnt_dofadr[joint]
    filters = [int(mujoco.mjtDyn.mjDYN_FILTER), int(mujoco.mjtDyn.mjDYN_FILTEREXACT)]
    filtered = np.isin(model.actuator_dyntype, filters)

    def torque(control: int, speed: float) -> float:
        limited = model.actuator_ctrllimited[control]
        data.ctrl[:], data.qvel[:] = 0, 0
        data.ctrl[control] = model.actuator_ctrlrange[control, 1] if limited else UNLIMITED
        data.act[model.actuator_actadr[filtered]] = data.ctrl[model.actuator_ctrladr[filtered]]
        data.qvel[dof] = speed
        mujoco.mj_fwdVelocity(model, data)
        mujoco.mj_fwdActuation(model, data)
        return float(data.qfrc_actuator[dof] + data.qfrc_damper[dof])

    limit = assembly.source.speed_limits.get(model.joint(joint).name) or math.inf
    control = max(range(model.nu), key=lambda c: abs(torque(c, 0)), default=None)
    if control is None or (stall := torque(control, 0)) == 0:  # a URDF has limits instead
        return float(model.jnt_actfrcrange[joint, 1]), limit
    sign, slow, fast = math.copysign(1, stall), 0.0, UNLIMITED
    for _ in range(50):
        middle = (slow + fast) / 2
        gaining = sign * torque(control, sign * middle) > model.dof_frictionloss[dof]
        slow, fast = (middle, fast) if gaining else (slow, middle)
    # Without a range of commands, only a force limit and the damping would set the speed.
    return abs(stall), slow if model.actuator_ctrllimited[control] else limit
