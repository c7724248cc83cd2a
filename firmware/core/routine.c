#include "routine.h"

#include "robot.h"

#define RAMP_STEPS STEPS(2500)
#define HOLD_STEPS STEPS(600)
#define COUNT(array) (sizeof array / sizeof *array)

bool routine_excite(uint32_t step, float duty[2]) {
  static const float RAMP_ENDS[] = {0, 0.3f, 0, -0.3f, 0};
  /* No step exceeds 0.8, so the current stays below a stalled motor's. */
  static const float HOLDS[] = {0,    0.2f, 0, -0.2f, 0, 0.4f,  -0.4f, 0,  0.6f,  0, -0.6f, 0,
                                0.5f, 0.8f, 1, 0.5f,  0, -0.5f, -0.8f, -1, -0.5f, 0, 0};
  const uint32_t ramps = COUNT(RAMP_ENDS) - 1, ramp = step / RAMP_STEPS;
  float level;
  if (ramp < ramps) {
    const float along = (float)(int32_t)(step % RAMP_STEPS) * (1.0f / RAMP_STEPS);
    level = RAMP_ENDS[ramp] + along * (RAMP_ENDS[ramp + 1] - RAMP_ENDS[ramp]);
  } else {
    const uint32_t hold = (step - ramps * RAMP_STEPS) / HOLD_STEPS;
    if (hold >= COUNT(HOLDS)) return false;
    level = HOLDS[hold];
  }
  duty[0] = level;
  duty[1] = -level; /* so that the reactions on the body cancel */
  return true;
}

bool routine_test(uint32_t step, float duty[2]) {
  static const float HOLDS[][2] = {{0.45f, 0}, {0, 0}, {0, 0.45f}, {0, 0}};
  const uint32_t hold = step / HOLD_STEPS;
  if (hold >= COUNT(HOLDS)) return false;
  duty[0] = HOLDS[hold][0];
  duty[1] = HOLDS[hold][1];
  return true;
}
