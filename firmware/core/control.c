#include "control.h"

#include "bala2.h"
#include "controller.h"
#include "mailbox.h"
#include "numeric.h"
#include "port.h"
#include "robot.h"
#include "routine.h"
#include "safety.h"

#define COMMAND_LIFE_US 500000
#define LATE_US (PERIOD_US * 3 / 2)
#define FROZEN_READINGS STEPS(40)
#define RETRY_STEPS STEPS(500)

static hardware_t hardware;
static motion_t motion;
static safety_t safety;
static sample_t sample;

static bool awake;        /* the chips are set up */
static bool write_failed; /* on the last step */
static bool commanded;    /* a client has spoken within COMMAND_LIFE_US */
static uint32_t commanded_at, retry_steps, routine_step;

void control_idle(void) {
  if (hardware_release()) return;
  port_reset_bus(); /* a restart in the middle of a transfer can leave SDA low */
  hardware_release();
}

static void infer(float duty[2]) {
  const uint32_t start = port_micros();
  controller_step(&hardware, &motion, sample.speed_command, sample.yaw_command, duty);
  sample.inference_us = port_micros() - start;
}

void control_init(bool crashed) {
  control_idle();
  hardware.battery = BATTERY_UNKNOWN;
  sample.self_test_passed = controller_is_sound();
  if (!sample.self_test_passed) safety_fail(&safety, REASON_SELF_TEST);
  if (crashed) safety_stop(&safety, REASON_WATCHDOG);

  /* Time one step, for `upright check` to show before the robot has ever balanced. */
  float unused[2];
  hardware.accel[2] = GRAVITY;
  controller_reset();
  infer(unused);
  infer(unused);
  sample.micros = port_micros();
}

static void obey(uint32_t now) {
  const mail_t mail = mailbox_collect();
  if (mail.commanded) commanded_at = now;
  commanded = mail.commanded || (commanded && now - commanded_at < COMMAND_LIFE_US);
  sample.speed_command = commanded ? mail.vel * CONTROLLER_MAX_SPEED : 0;
  sample.yaw_command = commanded ? -mail.yaw * CONTROLLER_MAX_YAW_RATE : 0;

  const bool pressed = hardware_button_pressed(&hardware);
  const bool held = safety.hold && !safety_powered(&safety);
  if (mail.requested[REQUEST_STOP]) {
    safety_stop(&safety, REASON_CLIENT);
  } else if (pressed && !held) {
    safety_stop(&safety, REASON_BUTTON);
  } else if (pressed || mail.requested[REQUEST_START]) {
    safety_start(&safety);
  } else if (mail.requested[REQUEST_EXCITE] || mail.requested[REQUEST_TEST]) {
    const state_t routine = mail.requested[REQUEST_EXCITE] ? STATE_EXCITING : STATE_TESTING;
    if (safety_begin_routine(&safety, routine, hardware.battery == 0)) routine_step = 0;
  }
}

static void wake(void) {
  if (retry_steps > 0) {
    retry_steps--;
    return;
  }
  const wake_t progress = hardware_wake(&hardware);
  if (progress == HARDWARE_READY) {
    awake = true;
    motion = (motion_t){0};
    safety_chips_found(&safety);
  } else if (progress != HARDWARE_WAKING) {
    retry_steps = RETRY_STEPS;
    safety_fail(&safety, progress == HARDWARE_NO_IMU ? REASON_NO_IMU : REASON_NO_BASE);
  }
}

static void calibrate(void) {
  if (hardware.imu.repeats >= FROZEN_READINGS || hardware.failed_reads >= FROZEN_READINGS) {
    awake = false;
  } else if (sample.measured && motion_calibrate(&motion, &hardware)) {
    safety_calibrated(&safety);
  }
}

static void supervise(bool late) {
  const evidence_t evidence = {
      .motion = &motion,
      .duty = sample.duty,
      .bus_error = !sample.measured || write_failed,
      .frozen = hardware.imu.repeats >= FROZEN_READINGS,
      .late = late,
      .battery_empty = hardware.battery == 0,
      .commanded = commanded,
  };
  const state_t before = safety.state;
  motion_update(&motion, &hardware, before == STATE_BALANCING);
  safety_update(&safety, &evidence);
  sample.bus_errors += evidence.bus_error;
  awake = safety.calibrated;
  if (safety.state == STATE_BALANCING && before != STATE_BALANCING) controller_reset();
}

static void act(void) {
  float *duty = sample.duty;
  if (safety.state == STATE_BALANCING) {
    infer(duty);
    if (!is_finite(duty[0]) || !is_finite(duty[1])) safety_stop(&safety, REASON_NAN);
  } else if (safety_powered(&safety)) {
    const bool running = safety.state == STATE_EXCITING ? routine_excite(routine_step++, duty)
                                                        : routine_test(routine_step++, duty);
    if (!running) safety_stop(&safety, REASON_FINISHED);
  }
  if (safety_powered(&safety)) {
    write_failed = !hardware_drive(duty);
  } else {
    duty[0] = duty[1] = 0;
    write_failed = !hardware_release();
    if (write_failed) port_reset_bus(); /* the base is still running its last duty */
  }
}

static void report(uint32_t start) {
  for (int axis = 0; axis < 3; axis++) {
    sample.accel[axis] = hardware.accel[axis];
    sample.gyro[axis] = hardware.gyro[axis] - motion.bias[axis];
  }
  sample.ticks[0] = hardware.ticks[0];
  sample.ticks[1] = hardware.ticks[1];
  sample.pitch = motion.pitch;
  sample.speed = motion.speed;
  sample.yaw_rate = motion.yaw_rate;
  sample.state = (uint8_t)safety.state;
  sample.reason = (uint8_t)safety.reason;
  sample.battery = hardware.battery;
  sample.imu_id = hardware.imu.id;
  sample.base_found = hardware.base_found;
  sample.micros = start;
  sample.loop_us = port_micros() - start;
  mailbox_publish(&sample);
}

void control_step(void) {
  const uint32_t start = port_micros();
  const bool late = start - sample.micros > LATE_US || sample.loop_us > PERIOD_US;
  sample.overruns += late;

  obey(start);
  sample.measured = awake && hardware_sense(&hardware);
  if (safety.calibrated) {
    supervise(late);
  } else if (awake) {
    calibrate();
  } else if (sample.self_test_passed && safety.state != STATE_STOPPED) {
    wake();
  }
  act();
  report(start);
}
