"""The controls and views that panels are made of."""
