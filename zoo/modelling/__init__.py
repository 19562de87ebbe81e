"""Joins a card, a table and options into one problem, and that into a PyMC model."""
