"""Batched MuJoCo tasks, and their Gymnasium and Stable-Baselines3 faces."""
