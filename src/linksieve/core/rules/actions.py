"""Telling from a URL alone whether requesting it would change something.

With a login, any sign counts, since missing a page is better than deleting a post. Without a
login, only an anti-forgery token counts.
"""

import re
from collections.abc import Iterator
from urllib.parse import unquote, unquote_plus

from linksieve.core import urls
from linksieve.core.rules.tokens import token_in
from linksieve.core.rules.words import DESTRUCTIVE, LEAVING, VERBS_OR_NOUNS, is_verb, words_of

ACTION = "action"  # the reason of a refusal
# Sources in `graph.problems`: for a request that was made, and for a script's that was blocked.
MAY_HAVE_ACTED, NOT_SENT = "may have acted", "not sent"

# As a parameter's name or value these mostly choose a view, as in ?reset=1 or ?folder=spam.
_ONLY_AS_COMMANDS = frozenset("reset restore spam enable disable ban del".split())
_WHOSE = frozenset("special user users account member session auth do wp".split())
# What follows one of these segments is a subject, as in /help/delete or /search/logout.
SUBJECT_FOLDERS = frozenset(
    "wiki help docs doc documentation manual guide guides faq kb support reference glossary blog "
    "tag tags tagged topic topics category categories search".split()
)
_SUBJECT_PARAMS = frozenset(
    "q s k query search searchterm term terms keyword keywords text title tag tags topic category "
    "cat filter sort status state type word words find for highlight subject name slug".split()
)
_PAGING_PARAMS = frozenset({"page", "paged", "offset", "start"})
COMMAND_PARAMS = frozenset(
    "action act a do op operation cmd command task mode method func function fn route".split()
)
SCRIPT = re.compile(r"\.(?:php\d?|aspx?|ashx|jspa?|do|action|cgi|pl|cfm)$", re.IGNORECASE)
EXTENSION = re.compile(r"\.\w{2,6}$")
_ID = re.compile(r"\d+|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?=\D*\d)[\da-z]{20,32}", re.I)
ENDS_IN_ID = re.compile(r"[-_.]\d+$|^[\da-f]{7,}$")  # a title with its id, or a hash
_VARYING = re.compile(rf"{ENDS_IN_ID.pattern}|/|^$")  # or a return path, or empty


def why_action(url: str, *, logged_in: bool) -> str | None:
    """The evidence that requesting the URL would change something, if there is enough."""
    target = urls.target_of(url)
    token = token_in(target)
    if not (logged_in or token):
        return None
    path, _, query = target.partition("?")
    said = next(_acting_segments(path, query), None) or next(_acting_params(query), None)
    if token is None:
        return said
    if not token.name:
        return "the name of one of its parameters is an anti-forgery token"
    has_command = any(name in COMMAND_PARAMS for name, _ in params_of(query))
    is_enough = logged_in or token.is_sure or said or has_command
    return f"its parameter {token.name} is an anti-forgery token" if is_enough else None


def kind_of(url: str, label: str) -> str:
    """A pattern shared by the URLs that do the same thing to different records."""
    path, _, query = urls.target_of(url).partition("?")
    segments, params = segments_of(path), params_of(query)
    parts = [*segments, *(value for _, value in params)]
    fixed = [part for part in parts if not (is_id(part) or _VARYING.search(part))]
    # With no id, the part that the label names is the verb, as in /poke/ann.
    verbs = [part for part in fixed if words_of(part)[:1] == words_of(label)[:1]]
    if verbs and not any(map(is_id, parts)):
        fixed = [*segments[:1], *verbs]
    else:  # a name between the first segment and the last word is a record's, as in /u/ann/poke
        names = [segment for segment in segments if segment in fixed]
        fixed = [part for part in fixed if part not in names[1:-1]]
    shown = {part: part if part in fixed else "*" for part in parts}
    query = "&".join(sorted({f"{name}={shown[value]}" for name, value in params}))
    return f"{urls.origin_of(url)}/{'/'.join(map(shown.__getitem__, segments))}?{query}"


def segments_of(path: str) -> list[str]:
    return [unquote(part).partition(";")[0] for part in path.split("/") if part]


def params_of(query: str) -> list[tuple[str, str]]:
    pairs = (pair.partition("=") for pair in re.split("[&;]", query) if pair)
    return [(unquote_plus(name), unquote_plus(value)) for name, _, value in pairs]


def is_id(text: str) -> bool:
    """A number, a UUID or a random key. A longer hash names something that cannot change."""
    return _ID.fullmatch(text) is not None


def is_dated(segments: list[str]) -> bool:
    """As in /2024/05/remove-stains, where the numbers are no record's id."""
    return re.search(r"(?:^|/)(?:19|20)\d\d/[01]?\d/", "/".join(segments)) is not None


def _acting_segments(path: str, query: str) -> Iterator[str]:
    segments = segments_of(path)
    has_id = bool(query) or any(map(is_id, segments))
    values = (value for name, value in params_of(query) if name not in _PAGING_PARAMS)
    names_record = any(map(is_id, [*segments, *values]))
    is_subject = False
    for segment in segments:
        words = words_of(EXTENSION.sub("", segment))
        is_script = SCRIPT.search(segment) is not None
        is_command = is_script or (has_id and not is_subject and not is_dated(segments))
        # An edit page may lock its record. One that names no record is only a list.
        verbs = [word for word in words if is_verb(word) and (names_record or word != "edit")]
        if len(words) == 1:
            acts = bool(verbs) if is_command else words[0] in DESTRUCTIVE and not is_subject
        elif is_script:  # delete_post.php, or post-new.php
            acts = bool(verbs) or "new" in words
        else:  # user-logout, or /7/delete-post, but not how-to-delete-an-account
            has_verb = 1 < len(words) <= 3 and not DESTRUCTIVE.isdisjoint((words[0], words[-1]))
            acts = _is_leaving(words) or (is_command and has_verb)
        if acts:
            yield f"its path has the segment '{segment}'"
        # Below a folder of subjects, /wiki/Tea/delete and /docs/7/delete act all the same.
        is_subject = segment.lower() in SUBJECT_FOLDERS or (
            is_subject and not has_id and segments[0].lower() not in ("wiki", "blog")
        )


def _acting_params(query: str) -> Iterator[str]:
    for name, value in params_of(query):
        named, words = words_of(name), words_of(value)
        if _is_leaving(named) or _is_command_name(named):
            yield f"it has the parameter '{name}'"
        elif len(words) > 1 and " " not in value and _is_leaving(words):  # title=Special:UserLogout
            yield f"it has {name}={value}"
        elif named and named[-1].rstrip("2") in COMMAND_PARAMS:
            if any(is_verb(word) or word in VERBS_OR_NOUNS for word in words):
                yield f"it has {name}={value}"
        elif _SUBJECT_PARAMS.isdisjoint(named) and len(words) == 1 and _is_destructive(words[0]):
            yield f"it has {name}={value}"


def _is_leaving(words: list[str]) -> bool:
    return not LEAVING.isdisjoint(words) and set(words) <= LEAVING | _WHOSE


def _is_command_name(words: list[str]) -> bool:
    """As in ?delete=7, ?remove_item=7 or ?add-to-cart=7."""
    if len(words) == 3:
        return words[1] in ("to", "as", "from") and is_verb(words[0])
    return 0 < len(words) <= 2 and _is_destructive(words[0])


def _is_destructive(word: str) -> bool:
    return word in DESTRUCTIVE and word not in _ONLY_AS_COMMANDS
