"""The crawler itself. It imports nothing from the rest of the package."""
