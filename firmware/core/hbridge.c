#include "hbridge.h"

#include "numeric.h"
#include "port.h"
#include "robot.h"

static void enable(bool on) {
  const int8_t pins[] = {ROBOT.channels[0].enable, ROBOT.channels[1].enable, ROBOT.standby};
  for (size_t i = 0; i < sizeof pins; i++) {
    if (pins[i] != NO_PIN) port_write_pin(pins[i], on);
  }
}

/* All three bridges brake when both inputs are high. Pulsing one input low alternates driving with
 * braking, which makes speed linear in duty, as it is in the model. Pulsing an L298N's enable pin
 * would alternate driving with coasting, which does not. */
void hbridge_drive(const float duty[2]) {
  for (int channel = 0; channel < 2; channel++) {
    const uint32_t braking = (uint32_t)nearest((1 - magnitude(duty[channel])) * PORT_PWM_FULL);
    port_write_pwm(ROBOT.channels[channel].in1, duty[channel] < 0 ? braking : PORT_PWM_FULL);
    port_write_pwm(ROBOT.channels[channel].in2, duty[channel] < 0 ? PORT_PWM_FULL : braking);
  }
  enable(true);
}

void hbridge_release(void) {
  enable(false);
  for (int channel = 0; channel < 2; channel++) {
    port_write_pwm(ROBOT.channels[channel].in1, 0);
    port_write_pwm(ROBOT.channels[channel].in2, 0);
  }
}

void hbridge_read_counts(int32_t counts[2]) {
  for (int channel = 0; channel < 2; channel++) {
    const channel_pins_t *pins = &ROBOT.channels[channel];
    counts[channel] = port_read_encoder(pins->encoder_a, pins->encoder_b);
  }
}
