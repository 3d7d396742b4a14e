"""One module for each family of cameras. The registry lists the `FAMILY` of each."""
