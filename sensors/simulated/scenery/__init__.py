"""Rooms, things and the solids that they are made of."""
