#include "controller.h"

#ifdef ESP_PLATFORM /* weights left in flash would come through a cache that misses */
#include "esp_attr.h"
#define UPRIGHT_WEIGHTS_ATTR DRAM_ATTR
#endif

#include "policy.h"
#include "robot.h"

_Static_assert(UPRIGHT_PERIOD_US == PERIOD_US, "policy.h was made for another control rate");

const float CONTROLLER_MAX_SPEED = UPRIGHT_MAX_SPEED;
const float CONTROLLER_MAX_YAW_RATE = UPRIGHT_MAX_YAW_RATE;

static upright_state_t state;

bool controller_is_sound(void) {
  static const char ID[] = UPRIGHT_ROBOT_ID;
  for (unsigned i = 0; i < sizeof ID; i++) {
    if (ID[i] != ROBOT.id[i]) return false;
  }
  return upright_self_test();
}

void controller_reset(void) { upright_reset(&state); }

void controller_step(const hardware_t *hardware, const motion_t *motion, float speed,
                     float yaw_rate, float duty[2]) {
  const upright_input_t input = {
      .accel = {hardware->accel[0], hardware->accel[1], hardware->accel[2]},
      .gyro = {motion->gyro[0], motion->gyro[1], motion->gyro[2]},
      .ticks = {hardware->ticks[0], hardware->ticks[1]},
      .speed = speed,
      .yaw_rate = yaw_rate,
  };
  upright_step(&state, &input, duty);
}
