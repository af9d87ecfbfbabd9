"""A file is written beside its place and then renamed, so it appears whole or not at all."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_DRAFT = re.compile(r".+\.linksieve-([0-9]{1,9})\.part")


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """An empty file to write. If the block ends well, it takes the place of `path`."""
    draft = Path(f"{path}.linksieve-{os.getpid()}.part")
    try:
        draft.unlink(missing_ok=True)  # in a container, a killed run had the same process id
        draft.touch(0o600 if path.exists() else 0o666, exist_ok=False)
        yield draft
        if path.exists():
            _copy_access(path, draft)
        draft.replace(path)
    except BaseException:
        with suppress(OSError):  # the first error is the one to report
            draft.unlink()
        raise


def remove_abandoned_drafts(folder: Path) -> None:
    """Remove the drafts of killed processes. Those of other users may not be removable."""
    with suppress(OSError):
        for match in filter(None, map(_DRAFT.fullmatch, os.listdir(folder))):
            import psutil  # which is slow to import

            if not psutil.pid_exists(int(match[1])):
                (folder / match[0]).unlink()


def _copy_access(old: Path, new: Path) -> None:
    """Copy the mode and the access list, and the group and owner if this user may set them."""
    if hasattr(os, "chown"):
        status = old.stat()
        with suppress(OSError):
            os.chown(new, -1, status.st_gid)
            os.chown(new, status.st_uid, -1)
    with suppress(PermissionError):  # FAT and some network shares have one mode for all files
        shutil.copystat(old, new)
        os.utime(new)
