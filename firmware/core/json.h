/* Writing JSON without printf, which would bring in doubles, locks and the heap. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  char *start, *at, *end; /* what does not fit before `end` is dropped */
} json_t;

/* Each writes a comma if one is due, then `key` unless it is NULL, then its value. */
void json_raw(json_t *json, const char *key, const char *text);
void json_word(json_t *json, const char *key, const char *word); /* that needs no escapes */
void json_bool(json_t *json, const char *key, bool value);
void json_unsigned(json_t *json, const char *key, uint32_t value);
void json_signed(json_t *json, const char *key, int32_t value);
void json_decimal(json_t *json, const char *key, float value, int places); /* or null */

void json_put(json_t *json, const char *text); /* with no comma, as for a closing bracket */
