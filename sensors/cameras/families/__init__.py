"""One module for each family of cameras. Its `FAMILY` is all that the registry needs to find."""
