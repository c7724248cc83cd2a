/* What compiled C expects of libc and libgcc. */
#include <stddef.h>
#include <stdint.h>

void *memset(void *to, int value, size_t size) {
  for (size_t i = 0; i < size; i++) ((char *)to)[i] = (char)value;
  return to;
}

void *memcpy(void *to, const void *from, size_t size) {
  for (size_t i = 0; i < size; i++) ((char *)to)[i] = ((const char *)from)[i];
  return to;
}

typedef union {
  float value;
  uint32_t bits;
} word_t;

/* Long division, rounded to nearest as IEEE 754 asks. Numbers too small to be normal count as 0. */
float __divsf3(float dividend, float divisor) {
  const uint32_t a = (word_t){dividend}.bits, b = (word_t){divisor}.bits;
  const uint32_t sign = (a ^ b) & 0x80000000u, infinity = 0x7F800000u, one = 0x800000u;
  int32_t exponent = (int32_t)(a >> 23 & 0xFF) - (int32_t)(b >> 23 & 0xFF) + 127;
  uint32_t remainder = (a & (one - 1)) | one, quotient = 0;
  const uint32_t by = (b & (one - 1)) | one;
  if (remainder < by) {
    remainder <<= 1;
    exponent--;
  }
  if (!(b & infinity) || exponent >= 255) return (word_t){.bits = sign | infinity}.value;
  if (!(a & infinity) || exponent <= 0) return (word_t){.bits = sign}.value;
  for (int bit = 0; bit < 25; bit++, remainder <<= 1) {
    quotient <<= 1;
    if (remainder < by) continue;
    remainder -= by;
    quotient |= 1;
  }
  /* A quotient of floats is never exactly half-way, so the 25th bit alone decides. */
  return (word_t){.bits = sign | (((uint32_t)(exponent - 1) << 23) + ((quotient + 1) >> 1))}.value;
}
