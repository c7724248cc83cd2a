"""A MuJoCo sim-to-real toolkit for balancing robots."""
