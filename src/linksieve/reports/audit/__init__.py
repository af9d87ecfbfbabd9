"""What is wrong with a crawled site: findings, and the HTML report."""
