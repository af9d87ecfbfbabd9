"""What is worked out from a crawl file. Nothing here makes a request or changes a crawl."""
