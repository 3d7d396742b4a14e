"""Depth cameras, simulated by their mechanism."""
