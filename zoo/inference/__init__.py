"""Sampling, optimisation and diagnostics."""
