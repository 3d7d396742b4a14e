"""Fits the scorer: its error model, its PLDA and its thresholds."""
