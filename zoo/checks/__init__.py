"""Simulation, predictive checks and recovery."""
