"""The twin: the robot's own firmware, running against MuJoCo through models of its chips."""

from upright.robot.twin.twin import Twin

__all__ = ["Twin"]
