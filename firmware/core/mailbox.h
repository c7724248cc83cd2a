/* All that passes between the control core and the network core.
 *
 * Every word has one writer and nobody waits, so nothing on the network's side can stall control.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MAILBOX_SAMPLES 256 /* a power of two; how far a reader may lag before it loses some */

typedef enum { REQUEST_STOP, REQUEST_START, REQUEST_EXCITE, REQUEST_TEST, REQUESTS } request_t;

typedef struct {
  bool requested[REQUESTS];
  bool commanded; /* a command has come since the last step */
  float vel, yaw; /* the latest, as on the wire */
} mail_t;

/* One step of the control loop. Vectors are in the chassis frame, and units are SI. */
typedef struct {
  uint32_t step, micros;
  float accel[3], gyro[3], duty[2], pitch, speed, yaw_rate, speed_command, yaw_command;
  int32_t ticks[2];
  uint32_t loop_us, inference_us, bus_errors, overruns;
  uint8_t state, reason, imu_id;
  int8_t battery;
  bool measured; /* false if the sensors were not read, or a read failed */
  bool base_found, self_test_passed;
} sample_t;

/* The network's side. Its callers take turns. */
void mailbox_command(float vel, float yaw);
void mailbox_request(request_t request);
uint32_t mailbox_published(void);                     /* the step after the latest sample's */
bool mailbox_sample(uint32_t step, sample_t *sample); /* false once it is being overwritten */

/* The control loop's side. */
mail_t mailbox_collect(void);
void mailbox_publish(sample_t *sample); /* gives it the next step number */
