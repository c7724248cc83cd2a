"""Fitting a robot file to logs."""
