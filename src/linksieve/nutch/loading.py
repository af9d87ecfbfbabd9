"""Finding a crawl's Nutch conf. The slow import of the filters happens only if there is one."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from linksieve.core.errors import InputError
from linksieve.core.settings.model import Settings
from linksieve.core.store.records import MetaKey

if TYPE_CHECKING:
    from linksieve.nutch.conf import NutchConf

NUTCH_RULES = MetaKey[dict[str, Any] | None]("nutch", None)  # a snapshot of the conf
NUTCH_PATH = MetaKey[str | None]("nutch_path", None)


def chosen_nutch(
    given: Settings, snapshot: Mapping[str, Any] | None = None, folder: str | None = None
) -> tuple["NutchConf | None", str | None]:
    """The given conf and its path, or else the stored one, reread if its folder still exists."""
    chosen = given.nutch_conf
    if "nutch_conf" not in given.model_fields_set:
        if not (folder and os.path.exists(folder)):
            return stored_nutch(snapshot), folder
        chosen = folder
    is_path = bool(chosen) and isinstance(chosen, str | os.PathLike)
    return _load_nutch(chosen), os.path.abspath(chosen) if is_path else None


def _load_nutch(given: Any) -> "NutchConf | None":
    """From the `nutch_conf` setting: a path, a loaded conf, a filter or a list of filters."""
    if not given:
        return None
    from linksieve.nutch.conf import NutchConf
    from linksieve.nutch.filters import URLFilter

    if isinstance(given, NutchConf):
        return given
    if isinstance(given, str | os.PathLike):
        return NutchConf.load(Path(given))
    filters = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(each, URLFilter) for each in filters):
        raise InputError("nutch_conf should be a folder, a rule file or a list of Nutch filters")
    return NutchConf.of(filters)


def stored_nutch(snapshot: Mapping[str, Any] | None) -> "NutchConf | None":
    """From a crawl file's copy of the rules. No code of the user's is run."""
    if snapshot is None:
        return None
    from linksieve.nutch.conf import NutchConf

    return NutchConf.from_snapshot(dict(snapshot))
