/* Calls upright_step on each test vector, between marks that show in qemu's trace. */
#include "policy.h"

__attribute__((noinline)) void mark(void) { __asm__ volatile(""); }

/* Through a volatile pointer, so that nothing is folded into the caller. */
static void (*volatile step)(upright_state_t *, const upright_input_t *, float *) = upright_step;

int main(void) {
  upright_state_t state;
  upright_reset(&state);
  for (int i = 0; i < UPRIGHT_TEST_STEPS; i++) {
    float duty[2];
    mark();
    step(&state, &upright_test_vectors[i].input, duty);
    mark();
    for (int wheel = 0; wheel < 2; wheel++) {
      if (!(upright_abs(duty[wheel] - upright_test_vectors[i].duty[wheel]) < 0.01f)) return 1;
    }
  }
  return 0;
}
