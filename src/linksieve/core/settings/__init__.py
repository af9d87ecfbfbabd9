"""One validated model behind keywords, config files and flags."""
