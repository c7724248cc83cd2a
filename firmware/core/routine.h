/* Fixed motor sequences, for a robot with its wheels in the air. Each is false once it is over. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* For `upright identify`: slow ramps through the dead band, then steps of several sizes. */
bool routine_excite(uint32_t step, float duty[2]);

/* For `upright check`: the left motor forwards, then the right. */
bool routine_test(uint32_t step, float duty[2]);
