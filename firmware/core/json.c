#include "json.h"

#include "numeric.h"

void json_put(json_t *json, const char *text) {
  while (*text && json->at < json->end) *json->at++ = *text++;
}

void json_raw(json_t *json, const char *key, const char *text) {
  if (json->at > json->start && json->at[-1] != '{' && json->at[-1] != '[') json_put(json, ",");
  if (key) {
    json_put(json, "\"");
    json_put(json, key);
    json_put(json, "\":");
  }
  json_put(json, text);
}

void json_word(json_t *json, const char *key, const char *word) {
  json_raw(json, key, "\"");
  json_put(json, word);
  json_put(json, "\"");
}

void json_bool(json_t *json, const char *key, bool value) {
  json_raw(json, key, value ? "true" : "false");
}

static void fixed_point(json_t *json, const char *key, bool negative, uint32_t units, int places) {
  for (; places > 0 && units % 10 == 0; places--) units /= 10;
  char text[16], *first = text + sizeof text;
  *--first = '\0';
  for (int place = 0; units > 0 || place <= places; place++, units /= 10) {
    if (place > 0 && place == places) *--first = '.';
    *--first = (char)('0' + units % 10);
  }
  if (negative) *--first = '-';
  json_raw(json, key, first);
}

static uint32_t size_of(int32_t value) {
  return value < 0 ? 0u - (uint32_t)value : (uint32_t)value;
}

void json_unsigned(json_t *json, const char *key, uint32_t value) {
  fixed_point(json, key, false, value, 0);
}

void json_signed(json_t *json, const char *key, int32_t value) {
  fixed_point(json, key, value < 0, size_of(value), 0);
}

void json_decimal(json_t *json, const char *key, float value, int places) {
  for (int place = 0; place < places; place++) value *= 10;
  if (magnitude(value) < 2e9f) {
    const int32_t units = nearest(value);
    fixed_point(json, key, units < 0, size_of(units), places);
  } else {
    json_raw(json, key, "null");
  }
}
