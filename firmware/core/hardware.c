#include "hardware.h"

#include "bala2.h"
#include "hbridge.h"
#include "numeric.h"
#include "port.h"
#include "robot.h"

#define IMU_SETTLING STEPS(100)
#define BATTERY_INTERVAL STEPS(1000)
#define DEBOUNCE STEPS(20) /* an ESP32's radio also glitches GPIO 36 and 39 */

static bool read_counts(int32_t counts[2]) {
  if (ROBOT.has_base) return bala2_read_counts(counts);
  hbridge_read_counts(counts);
  return true;
}

static wake_t wake_step(hardware_t *hardware, uint32_t step) {
  if (step == 0) {
    for (size_t i = 0; i < sizeof ROBOT.held_low; i++) {
      if (ROBOT.held_low[i] != NO_PIN) port_write_pin(ROBOT.held_low[i], false);
    }
    port_reset_bus();
    if (ROBOT.has_base) bala2_keep_power_on();
    hardware->battery = ROBOT.has_base ? bala2_battery() : BATTERY_UNKNOWN;
    hardware->base_found = read_counts(hardware->expected);
    if (!imu_reset(&hardware->imu)) return HARDWARE_NO_IMU;
  }
  if (step == IMU_SETTLING && !imu_configure(&hardware->imu)) return HARDWARE_NO_IMU;
  if (step < 2 * IMU_SETTLING) return HARDWARE_WAKING;
  hardware->turned[0] = hardware->turned[1] = 0;
  hardware->base_found = read_counts(hardware->expected);
  return hardware->base_found ? HARDWARE_READY : HARDWARE_NO_BASE;
}

wake_t hardware_wake(hardware_t *hardware) {
  const wake_t progress = wake_step(hardware, hardware->waking_steps++);
  if (progress != HARDWARE_WAKING) hardware->waking_steps = 0;
  return progress;
}

static bool sense_imu(hardware_t *hardware) {
  float accel[3], gyro[3];
  if (!imu_read(&hardware->imu, accel, gyro)) return false;
  for (int axis = 0; axis < 3; axis++) {
    const int source = ROBOT.imu_axes[axis];
    hardware->accel[axis] = source > 0 ? accel[source - 1] : -accel[-source - 1];
    hardware->gyro[axis] = source > 0 ? gyro[source - 1] : -gyro[-source - 1];
  }
  return true;
}

static bool sense_wheels(hardware_t *hardware) {
  /* No wheel turns this fast, even if the robot file is well out. A count that says so is a garbled
   * read, or the base has restarted. */
  const float limit = 8 + 5 * ROBOT.free_speed * PERIOD / ROBOT.tick;
  int32_t counts[2];
  const bool answered = read_counts(counts);
  bool believed = answered;
  for (int wheel = 0; wheel < 2; wheel++) {
    const int channel = wheel ^ ROBOT.swap_encoders, sign = ROBOT.encoder_signs[wheel];
    int32_t *expected = &hardware->expected[channel], *turned = &hardware->turned[wheel];
    if (answered) {
      const int32_t change = wrapping_subtract(counts[channel], *expected);
      if (!ROBOT.has_base || magnitude((float)change) <= limit) {
        *turned = sign * change;
      } else {
        believed = false;
      }
      *expected = counts[channel];
    } else {
      *expected = wrapping_add(*expected, sign * *turned);
    }
    hardware->ticks[wheel] = wrapping_add(hardware->ticks[wheel], *turned);
  }
  return believed;
}

bool hardware_sense(hardware_t *hardware) {
  const bool imu = sense_imu(hardware), wheels = sense_wheels(hardware);
  if (ROBOT.has_base && ++hardware->battery_age >= BATTERY_INTERVAL) {
    const int8_t battery = bala2_battery();
    if (battery != BATTERY_UNKNOWN) hardware->battery = battery;
    hardware->battery_age = 0;
  }
  hardware->failed_reads = imu && wheels ? 0 : hardware->failed_reads + 1;
  return imu && wheels;
}

bool hardware_button_pressed(hardware_t *hardware) {
  bool down = false;
  for (size_t i = 0; i < sizeof ROBOT.buttons; i++) {
    down |= ROBOT.buttons[i] != NO_PIN && !port_read_pin(ROBOT.buttons[i]);
  }
  hardware->button_steps = down ? hardware->button_steps + 1 : 0;
  return hardware->button_steps == DEBOUNCE;
}

bool hardware_drive(const float duty[2]) {
  float wired[2];
  for (int wheel = 0; wheel < 2; wheel++) {
    wired[wheel ^ ROBOT.swap_motors] = clamp(duty[wheel], 1) * ROBOT.motor_signs[wheel];
  }
  if (ROBOT.has_base) return bala2_drive(wired);
  hbridge_drive(wired);
  return true;
}

bool hardware_release(void) {
  static const float OFF[2];
  if (ROBOT.has_base) return bala2_drive(OFF);
  hbridge_release();
  return true;
}
