import io

from linksieve.core.settings.url_table import layout_of, urls_in_table


def table_urls(text, column=None):
    """None if the text is a plain list."""
    layout = layout_of(text, "t.csv", column, takes_paths=False)
    return layout and [url for url, *_ in urls_in_table(io.StringIO(text), layout, "t.csv")]
