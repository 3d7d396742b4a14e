"""Depth topics in the recordings of ROS 1 and ROS 2."""
