"""The model cards, and the one registry."""
