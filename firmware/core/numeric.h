/* Arithmetic without libm or double, so that every platform computes the same bits. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PI 3.14159265f
#define GRAVITY 9.81f

static inline float magnitude(float x) { return x < 0 ? -x : x; }

static inline float clamp(float x, float limit) {
  return x > limit ? limit : x < -limit ? -limit : x;
}

static inline bool is_finite(float x) { return x - x == 0; }

/* Not by adding +-0.5: LLVM 22 cannot compile a choice between two float constants for Xtensa. */
static inline int32_t nearest(float x) {
  const int32_t size = (int32_t)(magnitude(x) + 0.5f);
  return x < 0 ? -size : size;
}

/* A first-order low-pass filter. `share` is the period over the time constant. */
static inline void smooth(float *filtered, float x, float share) {
  *filtered += share * (x - *filtered);
}

/* Counters wrap, which signed arithmetic may not. */
static inline int32_t wrapping_add(int32_t a, int32_t b) {
  return (int32_t)((uint32_t)a + (uint32_t)b);
}

static inline int32_t wrapping_subtract(int32_t a, int32_t b) {
  return (int32_t)((uint32_t)a - (uint32_t)b);
}

static inline int32_t big_endian_16(const uint8_t *bytes) {
  return (int16_t)(bytes[0] << 8 | bytes[1]);
}

static inline int32_t big_endian_32(const uint8_t *bytes) {
  return (int32_t)((uint32_t)big_endian_16(bytes) << 16 | (uint16_t)big_endian_16(bytes + 2));
}

/* atan2, to within 0.002 rad. */
static inline float angle_of(float y, float x) {
  const float across = magnitude(y), along = magnitude(x);
  if (across == 0 && along == 0) return 0;
  const float ratio = across < along ? across / along : along / across;
  float angle = ratio * (PI / 4 + (1 - ratio) * (0.2447f + 0.0663f * ratio));
  if (across >= along) angle = PI / 2 - angle;
  if (x < 0) angle = PI - angle;
  return y < 0 ? -angle : angle;
}

static inline float wrap_angle(float angle) {
  return angle > PI ? angle - 2 * PI : angle < -PI ? angle + 2 * PI : angle;
}
