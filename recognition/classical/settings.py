"""Empty: each stage has its constants at the top of its own file."""
