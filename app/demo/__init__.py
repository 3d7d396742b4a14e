"""The simulated camera's cast."""
