"""Learners, curricula and run folders. Only the modules that train import torch."""
