"""The crawl file: its schema, opening it safely, reading facts and writing them."""
