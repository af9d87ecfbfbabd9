"""Whether an update has lost too much to be published, and what the likely cause is."""

from linksieve.core.engine.extension import Extension
from linksieve.core.engine.publishing import Draft
from linksieve.core.settings.model import Settings
from linksieve.core.store import losses
from linksieve.core.store.losses import FEWEST_LOST, UNLINKED, Loss
from linksieve.core.store.reader import Reader
from linksieve.core.store.records import Meta


class PageLoss(Extension):
    """It reviews a draft before the fields do: where pages are lost, no selector would help."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def review(self, draft: Draft) -> str | None:
        return objection(draft.writer, self._settings, draft.meta)


def objection(draft: Reader, settings: Settings, meta: Meta) -> str | None:
    """A page is lost if it is gone and has not moved, or if it now says what many others say."""
    if settings.accept_loss or meta.accepts_loss:
        return None
    is_complete = not meta.updating
    found = losses.gone(draft, counts_unreached=is_complete)
    found += losses.made_alike(draft, FEWEST_LOST)
    before, lost = losses.count_before(draft), sum(each.pages for each in found)
    if lost >= FEWEST_LOST:
        lost -= losses.count_moved(draft, counts_unreached=is_complete)
    if lost < FEWEST_LOST or lost <= settings.max_loss * before:
        return None
    return f"it would lose {lost:,} of {before:,} pages: {_cause(draft, max(found))}"


def _cause(draft: Reader, loss: Loss) -> str:
    if loss.cause == "fetched":
        return f"{loss.pages:,} now show the same page, as {_news(draft, loss.example)}"
    if loss.cause != UNLINKED:
        return f"{_news(draft, loss.example)}, and so for {loss.pages:,} in all"
    if parent := losses.cut_off_at(draft, loss.example):
        return f"{loss.pages:,} are no longer linked, since {_news(draft, parent)}"
    return f"{loss.pages:,} are no longer in a sitemap or linked, such as {loss.example}"


def _news(draft: Reader, url: str) -> str:
    now = losses.standing_of(draft, url)
    if now is None:
        return f"{url} is not reached"
    if now.state == "fetched":
        return f"{url} is now headed '{now.title:.80}'" if now.title else f"{url} has changed"
    if now.location:
        return f"{url} now redirects to {now.location}"
    return f"{url} is now {now.state.replace('_html', ' HTML')} ({now.detail})"
