"""A web crawler that is steered by rules, and can say why any URL was or was not crawled.

The public names are listed in `__init__.pyi`, and described in docs/reference/api.md. Each is
imported on first use, so a program loads only what it needs.
"""

import lazy_loader

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name[:1].isupper() and name not in __all__:
        from linksieve.spider.unsupported import explain

        if why := explain(name):
            raise ImportError(why)  # `from linksieve import ...` would hide an AttributeError
    return _load(name)
