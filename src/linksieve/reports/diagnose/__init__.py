"""Finding out what rules do: check, what-if, lint, traps and the summary."""
