"""Redirect maps for nginx, Apache and `_redirects`, with like moves folded into patterns."""
