/* Runs an exported network, whose function is FORWARD, on many inputs in one call from Python. */
#include "network.h"

void forward_batch(int count, int inputs, const float *x, int outputs, float *y) {
  for (int i = 0; i < count; i++) FORWARD(x + i * inputs, y + i * outputs);
}
