"""What differs between two crawls: which blocks are noise, template or content."""
