"""Fits the classical method's model."""
