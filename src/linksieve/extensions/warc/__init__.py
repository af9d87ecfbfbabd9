"""Writing each request and response to WARC files, in the process that made the request."""
