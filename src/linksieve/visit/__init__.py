"""A visit takes a task and gives back what it found. It can run in any process."""
