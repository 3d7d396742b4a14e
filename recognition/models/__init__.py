"""The shipped model bundle, and the type that loads any bundle."""
