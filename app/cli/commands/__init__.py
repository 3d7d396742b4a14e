"""One module for each subcommand. Heavy libraries are imported inside functions, to keep `--help` quick."""
