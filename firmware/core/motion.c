#include "motion.h"

#include "numeric.h"
#include "robot.h"

#define WINDOW STEPS(1000)
#define STILL_GYRO 0.05f   /* rad/s of deviation; an MPU6886's own noise is 0.013 */
#define STILL_ACCEL 0.1f   /* m/s^2 between the window's halves: a tilt of 0.02 rad/s */
#define LARGEST_BIAS 0.5f  /* rad/s; more than this is a turn */

static float gravity_pitch(const hardware_t *hardware) {
  return -angle_of(hardware->accel[0], hardware->accel[2]);
}

static bool was_still(const calibration_t *window) {
  for (int axis = 0; axis < 3; axis++) {
    const float mean = window->gyro_sum[axis] * (1.0f / WINDOW);
    const float variance = window->gyro_squares[axis] * (1.0f / WINDOW) - mean * mean;
    if (variance > STILL_GYRO * STILL_GYRO || magnitude(mean) > LARGEST_BIAS) return false;
    const float change = window->accel_sums[1][axis] - window->accel_sums[0][axis];
    if (magnitude(change) > STILL_ACCEL * WINDOW / 2) return false;
  }
  return true;
}

bool motion_calibrate(motion_t *motion, const hardware_t *hardware) {
  calibration_t *window = &motion->calibration;
  for (int axis = 0; axis < 3; axis++) {
    window->gyro_sum[axis] += hardware->gyro[axis];
    window->gyro_squares[axis] += hardware->gyro[axis] * hardware->gyro[axis];
    window->accel_sums[window->count / (WINDOW / 2)][axis] += hardware->accel[axis];
  }
  if (++window->count < WINDOW) return false;

  const calibration_t full = *window;
  *motion = (motion_t){.pitch = gravity_pitch(hardware)};
  if (!was_still(&full)) return false;
  for (int axis = 0; axis < 3; axis++) motion->bias[axis] = full.gyro_sum[axis] * (1.0f / WINDOW);
  return true;
}

void motion_update(motion_t *motion, const hardware_t *hardware, bool powered) {
  for (int axis = 0; axis < 3; axis++) {
    motion->gyro[axis] = hardware->gyro[axis] - motion->bias[axis];
    smooth(&motion->rotation[axis], motion->gyro[axis], PERIOD / 0.03f);
  }

  const float predicted = motion->pitch + motion->gyro[1] * PERIOD;
  const float error = wrap_angle(gravity_pitch(hardware) - predicted);
  const int32_t memory = powered ? STEPS(1500) : STEPS(250);
  motion->pitch = wrap_angle(predicted + error / (float)memory);
  smooth(&motion->disagreement, error, PERIOD / 0.1f);
  smooth(&motion->sideways, hardware->accel[1] * (1 / GRAVITY), PERIOD / 0.2f);

  float rolling = motion->gyro[1]; /* encoders count against the chassis, which itself turns */
  for (int wheel = 0; wheel < 2; wheel++) {
    const float rate = (float)hardware->turned[wheel] * ROBOT.tick * (1 / PERIOD);
    smooth(&motion->wheels[wheel], rate / ROBOT.free_speed, PERIOD / 0.05f);
    rolling += 0.5f * rate;
  }
  smooth(&motion->speed, rolling * ROBOT.wheel_radius, PERIOD / 0.1f);
  smooth(&motion->yaw_rate, motion->gyro[2], PERIOD / 0.1f);
}
