"""Each camera SDK runs in a child process: both ends, what passes between them, and the log of failures."""
