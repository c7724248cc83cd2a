/* The exported controller. controller.c is the only file that includes its header, policy.h. */
#pragma once

#include "motion.h"

extern const float CONTROLLER_MAX_SPEED, CONTROLLER_MAX_YAW_RATE; /* what full stick asks for */

/* True if it was made for this robot, and gives the right answers to its test vectors. */
bool controller_is_sound(void);

void controller_reset(void);
void controller_step(const hardware_t *hardware, const motion_t *motion, float speed,
                     float yaw_rate, float duty[2]);
