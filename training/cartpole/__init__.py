"""Ways to get a cart-pole controller: LQR, imitation, TD and DQN."""
