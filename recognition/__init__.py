"""From depth frames to names."""
