"""The balance bot: its physics, sensors, estimator, commands, reward and scores."""
