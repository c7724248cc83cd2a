#include "mailbox.h"

#include <stdatomic.h>

#include "numeric.h"

#define STICK_UNITS 32767

typedef struct {
  _Atomic uint32_t rung; /* counted up by the network */
  uint32_t heard;        /* the control loop's own */
} bell_t;

static _Atomic uint32_t stick; /* both axes in one word, so that they are never read half-written */
static bell_t command_bell, request_bells[REQUESTS];
static sample_t samples[MAILBOX_SAMPLES];
static _Atomic uint32_t published;

static uint32_t load(_Atomic uint32_t *word) {
  return atomic_load_explicit(word, memory_order_acquire);
}

static void store(_Atomic uint32_t *word, uint32_t value) {
  atomic_store_explicit(word, value, memory_order_release);
}

static void ring(bell_t *bell) { store(&bell->rung, load(&bell->rung) + 1); }

static bool has_rung(bell_t *bell) {
  const uint32_t before = bell->heard;
  bell->heard = load(&bell->rung);
  return bell->heard != before;
}

void mailbox_command(float vel, float yaw) {
  store(&stick, (uint32_t)nearest(vel * STICK_UNITS) << 16 | (uint16_t)nearest(yaw * STICK_UNITS));
  ring(&command_bell);
}

void mailbox_request(request_t request) { ring(&request_bells[request]); }

mail_t mailbox_collect(void) {
  mail_t mail;
  /* Requests first: the command that was posted before one is then sure to be seen with it. */
  for (int i = 0; i < REQUESTS; i++) mail.requested[i] = has_rung(&request_bells[i]);
  mail.commanded = has_rung(&command_bell);
  const uint32_t both = load(&stick);
  mail.vel = (float)(int16_t)(both >> 16) * (1.0f / STICK_UNITS);
  mail.yaw = (float)(int16_t)both * (1.0f / STICK_UNITS);
  return mail;
}

void mailbox_publish(sample_t *sample) {
  sample->step = load(&published);
  atomic_thread_fence(memory_order_release); /* a reader that sees the slot change sees why */
  samples[sample->step % MAILBOX_SAMPLES] = *sample;
  store(&published, sample->step + 1);
}

uint32_t mailbox_published(void) { return load(&published); }

bool mailbox_sample(uint32_t step, sample_t *sample) {
  *sample = samples[step % MAILBOX_SAMPLES];
  atomic_thread_fence(memory_order_acquire);
  return load(&published) - step < MAILBOX_SAMPLES;
}
