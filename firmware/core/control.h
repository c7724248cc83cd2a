/* The control loop: sense, decide whether it is safe, act, report. */
#pragma once

#include <stdbool.h>

/* Zero the motors. A port calls this before anything else, and whenever it cannot yet step. */
void control_idle(void);

/* `crashed` says that a watchdog or a panic caused this boot. The robot then stays stopped. */
void control_init(bool crashed);

void control_step(void); /* every PERIOD_US */
