"""Simulated people and what they wear."""
