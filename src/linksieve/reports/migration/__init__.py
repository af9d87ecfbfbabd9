"""Where each URL of an old site leads on the new one, and where it belongs."""
