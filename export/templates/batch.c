/* Runs an exported header on a whole batch in one call from Python. */
#include "policy.h"

#ifdef FORWARD /* the name of the network's function */
void forward_batch(int count, int inputs, const float *x, int outputs, float *y) {
  for (int i = 0; i < count; i++) FORWARD(x + i * inputs, y + i * outputs);
}
#endif

#ifdef CONTROLLER
int state_size(void) { return (int)sizeof(upright_state_t); }

void reset_batch(upright_state_t *states, int count) {
  for (int i = 0; i < count; i++) upright_reset(&states[i]);
}

/* A row of `signals` is the accelerometer, the gyro and the two commands. */
void step_batch(upright_state_t *states, int count, const float (*signals)[8],
                const int32_t (*ticks)[2], float (*duty)[2]) {
  for (int i = 0; i < count; i++) {
    const float *s = signals[i];
    const upright_input_t input = {
        {s[0], s[1], s[2]}, {s[3], s[4], s[5]}, {ticks[i][0], ticks[i][1]}, s[6], s[7]};
    upright_step(&states[i], &input, duty[i]);
  }
}
#endif

#ifdef UPRIGHT_TEST_STEPS /* a header written by hand need not have test vectors */
int self_test(void) { return upright_self_test(); }
#endif
