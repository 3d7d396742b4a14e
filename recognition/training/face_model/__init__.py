"""Builds the 3DMM."""
