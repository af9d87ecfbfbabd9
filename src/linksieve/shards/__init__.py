"""A crawl whose domains are split among several coordinators, each in a process of its own."""
