/* What the robot sends. docs/protocol.md describes each field. */
#pragma once

#include "json.h"
#include "mailbox.h"

/* Each writes members into an object, or elements into an array, that the caller has opened. */
void message_telemetry(json_t *json, const sample_t *sample);
void message_hello(json_t *json, const sample_t *sample);
void message_sample(json_t *json, const sample_t *sample);
