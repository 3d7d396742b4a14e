"""Enrolling people, listing them, and their pages."""
