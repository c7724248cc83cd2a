#include "robot.h"

const robot_t ROBOT = {
#include "robot_values.h"
};
