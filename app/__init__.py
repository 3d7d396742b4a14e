"""Entry point and wiring: command line, live session, settings and the demo cast."""
