"""Recordings that only their vendor's SDK reads."""
