"""Trains the deep method's networks and scorer."""
