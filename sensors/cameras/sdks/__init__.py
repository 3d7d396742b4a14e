"""The vendors' libraries, loaded on demand and only in the child process."""
