"""Where requests run: on the crawl's own loop, in worker processes, or on Dask."""
