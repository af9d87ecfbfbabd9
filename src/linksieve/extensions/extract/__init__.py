"""Items from pages, by selectors on a rule."""
