/* A TB6612, L298N or DRV8833 and two quadrature encoders, on the ESP32's own pins. */
#pragma once

#include <stdint.h>

void hbridge_drive(const float duty[2]);
void hbridge_release(void); /* every pin low */
void hbridge_read_counts(int32_t counts[2]);
