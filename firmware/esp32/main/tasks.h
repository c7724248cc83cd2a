/* The parts that run on core 0. */
#pragma once

#include "access.h"

#define NETWORK_CORE 0
#define CONTROL_CORE 1
#define SENDER_PRIORITY 6 /* above the web server's, which a flood keeps busy */

void access_point_start(const network_t *network);
void cable_start(void);
void web_start(void);
void web_flush(void); /* have the server send each client what it is due */

/* The cable and the web server take turns at the hub. Core 1 never takes this lock. */
void lock_hub(void);
void unlock_hub(void);
