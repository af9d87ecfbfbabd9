"""One request: HTTP, cookies, decompression and the browser."""
