#include "safety.h"

#include "numeric.h"
#include "robot.h"

/* A fallen BALA2 rests at 42 degrees or more, but one that recovers from a hard shove also gets
 * that far. It spends less than 0.2 s beyond 37 degrees. */
#define FALLEN_LEAN 0.785f /* rad */
#define LYING_LEAN 0.65f
#define LYING_STEPS STEPS(250)
#define FALLEN_SIDEWAYS 0.7f /* the sine of 45 degrees */

#define ARMING_STEPS STEPS(500)
#define ARMING_SIDEWAYS 0.25f
#define ARMING_DISAGREEMENT 0.04f /* rad */
#define ARMING_ROTATION 0.25f     /* rad/s */
#define ARMING_WHEELS 0.1f        /* of the free speed */

#define RUNAWAY_SPEED 0.8f /* of the free speed; full stick asks for at most 0.45 */
#define RUNAWAY_DUTY 0.9f
#define STALL_DUTY 0.5f
#define STALL_SPEED 0.04f /* of the free speed */
#define STALL_STEPS STEPS(500)
#define ROUTINE_TURN 0.6f /* rad */

/* A bad step adds TROUBLE and a good one takes 1 away. So five in a row are too many, and so is
 * more than one in nine for long. */
#define TROUBLE 8
#define TOO_MUCH_TROUBLE (5 * TROUBLE)

static void enter(safety_t *safety, state_t state, reason_t reason) {
  *safety = (safety_t){
      .state = state, .reason = reason, .hold = safety->hold, .calibrated = safety->calibrated};
}

void safety_fail(safety_t *safety, reason_t reason) { enter(safety, STATE_FAILED, reason); }

void safety_chips_found(safety_t *safety) { enter(safety, STATE_STARTING, REASON_NONE); }

void safety_calibrated(safety_t *safety) {
  safety->calibrated = true;
  enter(safety, safety->hold ? STATE_STOPPED : STATE_WAITING, safety->hold);
}

void safety_stop(safety_t *safety, reason_t reason) {
  safety->hold = reason;
  if (safety->calibrated) enter(safety, STATE_STOPPED, safety->hold);
}

void safety_start(safety_t *safety) {
  safety->hold = REASON_NONE;
  if (safety->state != STATE_STOPPED) return;
  enter(safety, safety->calibrated ? STATE_WAITING : STATE_STARTING, REASON_NONE);
}

bool safety_begin_routine(safety_t *safety, state_t routine, bool battery_empty) {
  if (safety->state != STATE_STOPPED || !safety->calibrated || battery_empty) return false;
  enter(safety, routine, REASON_NONE);
  return true;
}

static bool lasts(int32_t *steps, bool condition, int32_t limit) {
  *steps = condition ? *steps + 1 : 0;
  return *steps >= limit;
}

static bool piles_up(int32_t *trouble, bool bad) {
  *trouble += bad ? TROUBLE : -(*trouble > 0);
  return *trouble >= TOO_MUCH_TROUBLE;
}

static float lean(const motion_t *motion) { return magnitude(motion->pitch - ROBOT.balance_pitch); }

static bool has_fallen(safety_t *safety, const motion_t *motion) {
  return lasts(&safety->lying_steps, lean(motion) > LYING_LEAN, LYING_STEPS) ||
         lean(motion) > FALLEN_LEAN || magnitude(motion->sideways) > FALLEN_SIDEWAYS;
}

static bool is_upright_and_still(const motion_t *motion) {
  bool ready = lean(motion) < ROBOT.arming_lean && magnitude(motion->sideways) < ARMING_SIDEWAYS &&
               magnitude(motion->disagreement) < ARMING_DISAGREEMENT;
  for (int axis = 0; axis < 3; axis++) ready &= magnitude(motion->rotation[axis]) < ARMING_ROTATION;
  for (int wheel = 0; wheel < 2; wheel++) ready &= magnitude(motion->wheels[wheel]) < ARMING_WHEELS;
  return ready;
}

/* Also true of a wheel whose encoder has died. */
static bool has_stalled(safety_t *safety, const evidence_t *evidence) {
  bool stalled = false;
  for (int wheel = 0; wheel < 2; wheel++) {
    const bool straining = magnitude(evidence->duty[wheel]) > STALL_DUTY &&
                           magnitude(evidence->motion->wheels[wheel]) < STALL_SPEED;
    stalled |= lasts(&safety->stalled_steps[wheel], straining, STALL_STEPS);
  }
  return stalled;
}

/* In the air the wheels cannot right the body, so the controller spins them flat out. The duty
 * shows it even when a weak battery keeps the speed down. */
static bool has_run_away(safety_t *safety, const evidence_t *evidence) {
  const float *duty = evidence->duty, *wheels = evidence->motion->wheels;
  const float left = magnitude(wheels[0]), right = magnitude(wheels[1]);
  const bool racing = left > RUNAWAY_SPEED || right > RUNAWAY_SPEED;
  const bool flat_out = magnitude(duty[0]) + magnitude(duty[1]) > 2 * RUNAWAY_DUTY &&
                        left > STALL_SPEED && right > STALL_SPEED;
  return lasts(&safety->runaway_steps, racing || flat_out, ROBOT.runaway_steps);
}

/* Routines drive the wheels against each other, so a robot left on the floor turns on the spot. */
static bool has_moved(safety_t *safety, const motion_t *motion) {
  bool moved = false;
  for (int axis = 0; axis < 3; axis++) {
    safety->turned[axis] = safety->turned[axis] * (1 - PERIOD / 5) + motion->gyro[axis] * PERIOD;
    moved |= magnitude(safety->turned[axis]) > ROUTINE_TURN;
  }
  return moved;
}

static reason_t danger_under_power(safety_t *safety, const evidence_t *evidence) {
  if (piles_up(&safety->late_trouble, evidence->late)) return REASON_OVERRUN;
  if (has_stalled(safety, evidence)) return REASON_STALLED;
  if (safety->state == STATE_BALANCING) {
    if (has_fallen(safety, evidence->motion)) return REASON_FELL;
    return has_run_away(safety, evidence) ? REASON_PICKED_UP : REASON_NONE;
  }
  if (!evidence->commanded) return REASON_ABANDONED;
  return has_moved(safety, evidence->motion) ? REASON_MOVED : REASON_NONE;
}

static void wait_to_arm(safety_t *safety, const evidence_t *evidence) {
  if (evidence->battery_empty) {
    safety->reason = REASON_BATTERY;
  } else if (safety->reason == REASON_BATTERY) {
    safety->reason = REASON_NONE;
  }
  const bool ready = is_upright_and_still(evidence->motion) && !evidence->battery_empty;
  if (lasts(&safety->upright_steps, ready, ARMING_STEPS)) {
    enter(safety, STATE_BALANCING, REASON_NONE);
  }
}

void safety_update(safety_t *safety, const evidence_t *evidence) {
  if (piles_up(&safety->bus_trouble, evidence->bus_error) || evidence->frozen) {
    safety_stop(safety, evidence->frozen ? REASON_FROZEN : REASON_BUS);
    safety->calibrated = false; /* a chip may have lost its power, and its settings with it */
  } else if (safety_powered(safety)) {
    const reason_t danger = danger_under_power(safety, evidence);
    if (danger == REASON_FELL) {
      enter(safety, STATE_WAITING, danger);
    } else if (danger) {
      safety_stop(safety, danger);
    }
  } else if (safety->state == STATE_WAITING) {
    wait_to_arm(safety, evidence);
  } else if (safety->hold == REASON_PICKED_UP && has_fallen(safety, evidence->motion)) {
    /* Held upright in the air it would arm again and again, so it waits to be laid down first. */
    safety->hold = REASON_NONE;
    enter(safety, STATE_WAITING, REASON_PICKED_UP);
  }
}
