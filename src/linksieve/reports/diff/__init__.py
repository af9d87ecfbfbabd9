"""The diff of two crawls with their findings, and the ways to write it."""
