#include "message.h"

#include "bala2.h"
#include "controller.h"
#include "robot.h"
#include "safety.h"

#define PROTOCOL 1

static const char *const STATES[] = {
    [STATE_STARTING] = "starting", [STATE_FAILED] = "failed",       [STATE_WAITING] = "waiting",
    [STATE_STOPPED] = "stopped",   [STATE_BALANCING] = "balancing", [STATE_EXCITING] = "exciting",
    [STATE_TESTING] = "testing",
};

static const char *const REASONS[] = {
    [REASON_NONE] = "",
    [REASON_FELL] = "fell",
    [REASON_PICKED_UP] = "picked_up",
    [REASON_STALLED] = "stalled",
    [REASON_BUS] = "bus",
    [REASON_FROZEN] = "frozen",
    [REASON_NAN] = "nan",
    [REASON_OVERRUN] = "overrun",
    [REASON_BUTTON] = "button",
    [REASON_CLIENT] = "client",
    [REASON_BATTERY] = "battery",
    [REASON_WATCHDOG] = "watchdog",
    [REASON_NO_IMU] = "no_imu",
    [REASON_NO_BASE] = "no_base",
    [REASON_SELF_TEST] = "self_test",
    [REASON_MOVED] = "moved",
    [REASON_ABANDONED] = "abandoned",
    [REASON_FINISHED] = "finished",
};

void message_telemetry(json_t *json, const sample_t *sample) {
  json_word(json, "state", STATES[sample->state]);
  json_word(json, "reason", REASONS[sample->reason]);
  json_decimal(json, "pitch", sample->pitch, 4);
  json_decimal(json, "speed", sample->speed, 3);
  json_decimal(json, "yaw_rate", sample->yaw_rate, 3);
  json_decimal(json, "speed_command", sample->speed_command, 3);
  json_decimal(json, "yaw_command", sample->yaw_command, 3);
  if (sample->battery == BATTERY_UNKNOWN) {
    json_raw(json, "battery", "null");
  } else {
    json_signed(json, "battery", sample->battery);
  }
  json_unsigned(json, "loop_us", sample->loop_us);
  json_unsigned(json, "overruns", sample->overruns);
  json_unsigned(json, "bus_errors", sample->bus_errors);
  json_unsigned(json, "step", sample->step);
}

void message_hello(json_t *json, const sample_t *sample) {
  json_unsigned(json, "protocol", PROTOCOL);
  json_word(json, "robot_id", ROBOT.id);
  json_raw(json, "robot", ROBOT.about);
  json_decimal(json, "max_speed", CONTROLLER_MAX_SPEED, 3);
  json_decimal(json, "max_yaw_rate", CONTROLLER_MAX_YAW_RATE, 3);
  json_unsigned(json, "imu_id", sample->imu_id);
  json_bool(json, "base_found", sample->base_found);
  json_bool(json, "self_test", sample->self_test_passed);
  json_unsigned(json, "inference_us", sample->inference_us);
}

void message_sample(json_t *json, const sample_t *sample) {
  json_unsigned(json, NULL, sample->step);
  json_unsigned(json, NULL, sample->micros);
  json_word(json, NULL, STATES[sample->state]);
  for (int wheel = 0; wheel < 2; wheel++) json_decimal(json, NULL, sample->duty[wheel], 4);
  for (int wheel = 0; wheel < 2; wheel++) json_signed(json, NULL, sample->ticks[wheel]);
  for (int axis = 0; axis < 3; axis++) json_decimal(json, NULL, sample->accel[axis], 3);
  for (int axis = 0; axis < 3; axis++) json_decimal(json, NULL, sample->gyro[axis], 4);
  json_decimal(json, NULL, sample->pitch, 4);
  json_decimal(json, NULL, sample->speed_command, 3);
  json_decimal(json, NULL, sample->yaw_command, 3);
}
