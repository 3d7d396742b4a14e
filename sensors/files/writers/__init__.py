"""The two formats of a recording, and the rules for replacing one."""
