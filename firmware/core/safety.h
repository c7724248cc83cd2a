/* The state machine that decides whether the motors may run. It touches no hardware. */
#pragma once

#include "motion.h"

typedef enum {
  STATE_STARTING,  /* setting up the chips, then waiting to be still for the gyro's sake */
  STATE_FAILED,    /* a chip is missing, and is looked for again; or the controller is unsound */
  STATE_WAITING,   /* arms once it is held upright and still */
  STATE_STOPPED,   /* stays off until it is told to start */
  STATE_BALANCING, /* this state and those after it power the motors */
  STATE_EXCITING,
  STATE_TESTING,
} state_t;

typedef enum {
  REASON_NONE,
  REASON_FELL,
  REASON_PICKED_UP,
  REASON_STALLED,
  REASON_BUS,
  REASON_FROZEN,
  REASON_NAN,
  REASON_OVERRUN,
  REASON_BUTTON,
  REASON_CLIENT,
  REASON_BATTERY,
  REASON_WATCHDOG,
  REASON_NO_IMU,
  REASON_NO_BASE,
  REASON_SELF_TEST,
  REASON_MOVED,
  REASON_ABANDONED,
  REASON_FINISHED,
} reason_t;

typedef struct {
  const motion_t *motion;
  const float *duty; /* that the motors were last sent */
  bool bus_error, frozen, late, battery_empty, commanded;
} evidence_t;

typedef struct {
  state_t state;
  reason_t reason; /* why the motors are off */
  reason_t hold;   /* what keeps it stopped, even if that came while it was starting */
  bool calibrated; /* the chips are set up and the gyro's bias is known */
  int32_t upright_steps, lying_steps, runaway_steps, stalled_steps[2], bus_trouble, late_trouble;
  float turned[3]; /* rad about each axis, during a routine */
} safety_t;

static inline bool safety_powered(const safety_t *safety) {
  return safety->state >= STATE_BALANCING;
}

/* Reports from the boot sequence. */
void safety_fail(safety_t *safety, reason_t reason);
void safety_chips_found(safety_t *safety);
void safety_calibrated(safety_t *safety);

void safety_stop(safety_t *safety, reason_t reason);
void safety_start(safety_t *safety); /* undoes a stop; arming still needs an upright robot */
bool safety_begin_routine(safety_t *safety, state_t routine, bool battery_empty);

void safety_update(safety_t *safety, const evidence_t *evidence); /* once calibrated */
