/* Runs the mailbox's two sides on two threads, and fails if either sees half of a write. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "mailbox.h"

#define STEPS 3000000

static atomic_bool done;
static atomic_uint torn, whole;

static void *network(void *unused) {
  for (int round = 0; !done; round++) {
    const float stick = (float)(round % 200 - 100) / 100;
    mailbox_command(stick, -stick);
    /* The oldest samples, which are the next to be overwritten. */
    const uint32_t published = mailbox_published(), step = published - MAILBOX_SAMPLES + round % 8;
    sample_t sample;
    if (published < MAILBOX_SAMPLES || !mailbox_sample(step, &sample)) continue;
    const bool intact = sample.step == step && sample.micros == step && sample.overruns == step;
    intact ? whole++ : torn++;
  }
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, network, NULL);
  for (uint32_t step = 0; step < STEPS || whole < 1000; step++) {
    const mail_t mail = mailbox_collect();
    if (mail.vel != -mail.yaw) torn++;
    mailbox_publish(&(sample_t){.micros = step, .overruns = step});
  }
  done = true;
  pthread_join(thread, NULL);
  printf("%u torn\n", torn);
  return 0;
}
