#include "frame.h"

#include <stdbool.h>

#include "numeric.h"

#define STICK_LIMIT 1.001f /* a client's own rounding may pass 1 */
#define PING_LIMIT 1e7f    /* whole numbers up to this are exact in a float */

typedef struct {
  const char *at, *end;
} span_t;

typedef struct {
  enum { ABSENT, NUMBER, STRING, OTHER } type;
  float number;
  span_t string;
} value_t;

static bool take(span_t *rest, char wanted) {
  if (rest->at == rest->end || *rest->at != wanted) return false;
  rest->at++;
  return true;
}

static bool take_word(span_t *rest, const char *word) {
  span_t after = *rest;
  while (*word && take(&after, *word)) word++;
  if (!*word) *rest = after;
  return !*word;
}

static bool equals(span_t text, const char *word) {
  return take_word(&text, word) && text.at == text.end;
}

static void skip_space(span_t *rest) {
  while (take(rest, ' ') || take(rest, '\t') || take(rest, '\r') || take(rest, '\n')) continue;
}

static bool take_mark(span_t *rest, char mark) {
  skip_space(rest);
  const bool found = take(rest, mark);
  skip_space(rest);
  return found;
}

static bool at_digit(const span_t *rest) {
  return rest->at < rest->end && *rest->at >= '0' && *rest->at <= '9';
}

/* Escapes are stepped over and not decoded: no word of the protocol needs one. */
static bool take_string(span_t *rest, span_t *string) {
  if (!take(rest, '"')) return false;
  string->at = rest->at;
  for (bool escaped = false; rest->at < rest->end; rest->at++) {
    if ((unsigned char)*rest->at < ' ') return false;
    if (*rest->at == '"' && !escaped) break;
    escaped = *rest->at == '\\' && !escaped;
  }
  string->end = rest->at;
  return take(rest, '"');
}

/* Append digits to `*whole` while they fit. Returns how many there were, and counts those kept. */
static int take_digits(span_t *rest, int32_t *whole, int *kept) {
  int count = 0;
  for (*kept = 0; at_digit(rest); rest->at++, count++) {
    if (*whole >= 100000000) continue;
    *whole = *whole * 10 + (*rest->at - '0');
    ++*kept;
  }
  return count;
}

static bool take_number(span_t *rest, float *number) {
  const bool negative = take(rest, '-');
  int32_t digits = 0, exponent = 0;
  int kept;
  if (!take(rest, '0')) {
    const int count = take_digits(rest, &digits, &kept);
    if (count == 0) return false;
    exponent += count - kept;
  }
  if (take(rest, '.')) {
    if (take_digits(rest, &digits, &kept) == 0) return false;
    exponent -= kept;
  }
  if (take(rest, 'e') || take(rest, 'E')) {
    const bool down = !take(rest, '+') && take(rest, '-');
    int32_t written = 0;
    if (take_digits(rest, &written, &kept) == 0) return false;
    exponent += down ? -written : written;
  }
  /* Both loops end within 100 rounds, at zero or infinity. */
  float value = (float)digits;
  for (; exponent > 0 && value != 0 && is_finite(value); exponent--) value *= 10;
  for (; exponent < 0 && value != 0; exponent++) value *= 0.1f;
  *number = negative ? -value : value;
  return true;
}

static bool take_value(span_t *rest, value_t *value) {
  if (take_word(rest, "true") || take_word(rest, "false") || take_word(rest, "null")) {
    value->type = OTHER;
    return true;
  }
  value->type = rest->at < rest->end && *rest->at == '"' ? STRING : NUMBER;
  return value->type == STRING ? take_string(rest, &value->string)
                               : take_number(rest, &value->number);
}

enum { VEL, YAW, PING, DO, KEYS };

static bool take_object(span_t *rest, value_t values[KEYS]) {
  static const char *const NAMES[KEYS] = {"vel", "yaw", "ping", "do"};
  if (!take_mark(rest, '{')) return false;
  do {
    span_t key;
    value_t value = {ABSENT, 0, {NULL, NULL}};
    if (!take_string(rest, &key) || !take_mark(rest, ':')) return false;
    if (!take_value(rest, &value)) return false;
    for (int i = 0; i < KEYS; i++) {
      if (!equals(key, NAMES[i])) continue;
      if (values[i].type != ABSENT) return false;
      values[i] = value;
    }
  } while (take_mark(rest, ','));
  return take_mark(rest, '}') && rest->at == rest->end;
}

static bool is_within(const value_t *value, float limit) {
  return value->type == NUMBER && magnitude(value->number) <= limit;
}

static frame_kind_t action(span_t word) {
  static const char *const WORDS[] = {"stop", "start", "excite", "test", "hello", "log"};
  for (int kind = FRAME_STOP; kind <= FRAME_LOG; kind++) {
    if (equals(word, WORDS[kind - FRAME_STOP])) return (frame_kind_t)kind;
  }
  return FRAME_JUNK;
}

frame_t frame_parse(const char *text, size_t size) {
  frame_t frame = {FRAME_JUNK, 0, 0, 0};
  value_t values[KEYS] = {0};
  span_t rest = {text, text + size};
  if (size > FRAME_LIMIT || !take_object(&rest, values)) return frame;

  if (values[DO].type == STRING) {
    frame.kind = action(values[DO].string);
  } else if (is_within(&values[VEL], STICK_LIMIT) && is_within(&values[YAW], STICK_LIMIT)) {
    frame.kind = FRAME_COMMAND;
    frame.vel = clamp(values[VEL].number, 1);
    frame.yaw = clamp(values[YAW].number, 1);
  } else if (is_within(&values[PING], PING_LIMIT)) {
    frame.kind = FRAME_PING;
    frame.ping = (int32_t)values[PING].number;
  }
  return frame;
}
