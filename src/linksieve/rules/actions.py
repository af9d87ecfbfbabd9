"""Links that act when they are requested, and the anti-forgery tokens that such links carry.

These are judged only when a crawl has credentials. A page left out costs less than a post deleted.
"""

import re
from collections.abc import Iterator
from urllib.parse import unquote, unquote_plus

from linksieve import urls

REDACTED = "REDACTED"  # stands for a token's value


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_LEAVING = _set_of(
    "logout logoff signout signoff reauth endsession abmelden ausloggen deconnexion deconnecter "
    "déconnexion cerrarsesion salir sair uitloggen wyloguj"
)
_VERBS = _LEAVING | _set_of(
    "delete del remove destroy erase trash untrash purge wipe revert rollback undo restore reset "
    "unsubscribe unsub optout unfollow unwatch deactivate activate disable enable uninstall "
    "revoke cancel approve unapprove reject unpublish spam ban loeschen löschen entfernen "
    "supprimer eliminar borrar excluir verwijderen"
)
# As a parameter's name or value these mostly choose a view, as in ?reset=1 or ?folder=spam.
_ONLY_AS_COMMANDS = frozenset({"reset", "restore", "spam", "enable", "disable", "ban", "del"})
_WHOSE = frozenset({"special", "user", "users", "account", "member", "session", "auth", "do", "wp"})
# What follows one of these segments is a subject, as in /help/delete or /search/logout.
_SUBJECT_FOLDERS = _set_of(
    "wiki help docs doc documentation manual guide guides faq kb support reference glossary blog "
    "tag tags tagged topic topics category categories search"
)
_SUBJECT_PARAMS = _set_of(
    "q s k query search searchterm term terms keyword keywords text title tag tags topic category "
    "cat filter sort status state type word words find for highlight subject name slug"
)
_COMMAND_PARAMS = _set_of(
    "action act a do op operation cmd command task mode method func function fn route"
)
_SCRIPT = re.compile(r"\.(?:php\d?|aspx?|ashx|jspa?|do|action|cgi|pl|cfm)$", re.IGNORECASE)
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_SPLIT_VERB = re.compile(r"\b(log|sign|opt|end|cerrar) (out|off|session|sesion)\b")

_SURE_TOKEN = r"csrf|xsrf|nonce|sesskey|sectok|authenticity|form_?key|post_?key|logout(?:key|hash)"
_PAGING = re.compile(r"page|next|prev|continu|cursor|after|before|start", re.IGNORECASE)
# A name and its value: in a query, escaped within one, in a path, or in a script's data.
_TOKEN = re.compile(
    rf"""(?<![\w.-])(?P<name>[\w.-]{{0,40}}?(?:(?P<sure>{_SURE_TOKEN})|token)[\w.-]{{0,20}}+)
         (?P<joint>=|%3D|(?<=form_key)/|["']?\s?[:=]\s?["'])
         (?P<value>(?:[\w+\\.,:~=-]|%(?!26|23|22)[0-9A-F]{{2}}|(?<!/)/(?=\w{{8}}))+)""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_TOKEN_AS_NAME = re.compile(r"(?<=[?&;])[0-9a-f]{32}(?==1\b)")  # as in Joomla


def why_action(url: str) -> str | None:
    """The evidence that requesting the URL would change something, if there is any."""
    target = urls.target_of(url)
    if token := next(filter(_is_token, _TOKEN.finditer(target)), None):
        return f"its parameter {token['name']} is an anti-forgery token"
    if _TOKEN_AS_NAME.search(target) or f"{REDACTED}=1" in target:
        return "the name of one of its parameters is an anti-forgery token"
    path, _, query = target.partition("?")
    return next(_acting_segments(path, bool(query)), None) or next(_acting_params(query), None)


def is_token_name(name: str) -> bool:
    """For a form's hidden field, or a meta element."""
    return re.search(f"{_SURE_TOKEN}|token", name, re.IGNORECASE) is not None


def redacted(text: str) -> str:
    """A URL or a page with no token's value in it."""
    text = _TOKEN_AS_NAME.sub(REDACTED, text)
    return _TOKEN.sub(lambda m: m["name"] + m["joint"] + REDACTED if _is_token(m) else m[0], text)


def _is_token(found: re.Match[str]) -> bool:
    if found["sure"] or found["value"] == REDACTED:
        return True
    return len(found["value"]) >= 6 and not (
        _PAGING.search(found["name"]) or re.fullmatch("[a-z]{,15}", found["value"])
    )


def _acting_segments(path: str, has_query: bool) -> Iterator[str]:
    segments = [unquote(part).partition(";")[0] for part in path.split("/") if part]
    has_id = has_query or any(map(str.isdigit, segments))
    is_subject = False
    for segment in segments:
        is_script = _SCRIPT.search(segment) is not None
        words = _words(re.sub(r"\.\w{2,6}$", "", segment))
        if len(words) == 1:
            acts = words[0] in _VERBS and (is_script or not is_subject)
        else:  # user-logout, or delete_post.php?id=7, but not how-to-delete-an-account
            acts = _is_leaving(words) or (
                1 < len(words) <= 3
                and not _VERBS.isdisjoint((words[0], words[-1]))
                and (is_script or (has_id and not is_subject and not _is_dated(segments)))
            )
        if acts:
            yield f"its path has the segment '{segment}'"
        # Below a folder of subjects, /wiki/Tea/delete and /docs/7/delete act all the same.
        is_subject = segment.lower() in _SUBJECT_FOLDERS or (
            is_subject and not has_id and segments[0].lower() not in ("wiki", "blog")
        )


def _acting_params(query: str) -> Iterator[str]:
    for pair in re.split("[&;]", query):
        name, _, value = map(unquote_plus, pair.partition("="))
        named, words = _words(name), _words(value)
        if not (named or words):
            continue
        if _is_leaving(named) or (len(named) <= 2 and _is_plain_verb(named[:1])):
            yield f"it has the parameter '{name}'"
        elif len(words) > 1 and " " not in value and _is_leaving(words):  # title=Special:UserLogout
            yield f"it has {name}={value}"
        elif named and named[-1].rstrip("2") in _COMMAND_PARAMS:
            if not _VERBS.isdisjoint(words):
                yield f"it has {name}={value}"
        elif _SUBJECT_PARAMS.isdisjoint(named) and _is_plain_verb(words):
            yield f"it has {name}={value}"


def _words(text: str) -> list[str]:
    return _SPLIT_VERB.sub(r"\1\2", _WORD_BREAK.sub(" ", text).lower()).split()


def _is_leaving(words: list[str]) -> bool:
    return not _LEAVING.isdisjoint(words) and set(words) <= _LEAVING | _WHOSE


def _is_plain_verb(words: list[str]) -> bool:
    return len(words) == 1 and words[0] in _VERBS - _ONLY_AS_COMMANDS


def _is_dated(segments: list[str]) -> bool:
    """As in /2024/05/remove-stains, where the numbers are no record's id."""
    return re.search(r"(?:^|/)(?:19|20)\d\d/[01]?\d/", "/".join(segments)) is not None
