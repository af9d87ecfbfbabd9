"""Recognising an error page that was sent with the status 200."""

import re

# An error page says little. An article about errors may have the same title, but it goes on.
_MOST_WORDS = 100
_MOST_WORDS_WITHOUT_HEADING = 30

_THING = r"(?:page|file|url|document|resource|content|article|post|product|item|listing|profile)"
_WHICH = r"(?:(?:the|this|that|your) )?(?:requested )?"
_WANTED = r"(?: (?:that )?you(?:'re| are| were|'ve| have)? (?:looking for|requested|asked for))?"
_CANNOT = r"(?:(?:can|could) ?not|can't|couldn't)"
_WAS_NOT = rf"(?:(?:was |is )?not|wasn't|{_CANNOT} be)"
_MESSAGES = (
    rf"{_WHICH}(?:{_THING}{_WANTED} )?{_WAS_NOT} found(?: on this \w+)?",
    rf"{_WHICH}{_THING}{_WANTED} (?:does not exist|doesn't exist|no longer exists|is missing)",
    rf"{_WHICH}{_THING}{_WANTED} (?:is )?(?:not available|no longer available|unavailable)",
    rf"(?:we )?{_CANNOT} (?:seem to )?find {_WHICH}{_THING}{_WANTED}",
    rf"no such {_THING}|nothing (?:was )?found(?: here| at this location)?",
    r"(?:(?:die |diese )?(?:angeforderte |gesuchte )?seite )?"
    r"(?:wurde |konnte )?(?:leider )?nicht gefunden(?: werden)?",
    r"(?:(?:la |cette )?page )?(?:demandée )?(?:(?:est )?introuvable|non trouvée|n'existe pas)",
    r"p[áa]gina (?:no encontrada|não encontrada|non trovata|niet gevonden)",
    r"nie znaleziono strony|strona nie (?:istnieje|została znaleziona)|stránka nenalezena",
    r"sidan (?:hittades inte|kunde inte hittas)|siden (?:ble|blev) ikke fun[dn]et",
    r"страница не найдена|сторінк[уа] не знайден[оа]|الصفحة غير موجودة|halaman tidak ditemukan",
    r"(?:お探しの)?ページ[がは]見つかりません(?:でした)?|页面(?:不存在|未找到)|找不到(?:页面|网页|頁面|網頁)",
    r"페이지를 찾을 수 없습니다|sayfa bulunamadı",
)
_ERROR = r"(?:http|error|fehler|erreur|errore|erro|ошибка|помилка)"
_APOLOGY = r"(?:w?h?oo+ps|uh oh|oh no|(?:we're |we are )?sorry(?: but)?)"
# Left for `re` to compile on first use, since every command imports this module.
_NOT_FOUND = (
    rf"(?:(?:{_APOLOGY}|{_ERROR}|404) )*(?:{'|'.join(_MESSAGES)}|404)(?: (?:{_ERROR}|404))*"
)
_BETWEEN_PARTS = re.compile(r"[|·•–—]| - | :: ")  # of a title, one of which is the site's name
_BETWEEN_SENTENCES = re.compile(r"[.!。\n]")


def evidence(title: str | None, h1: str | None, text: str, word_count: int) -> str:
    """The words by which a page says that it was not found, or the empty string."""
    if word_count > _MOST_WORDS:
        return ""
    claims = [part for line in (h1, title) if line for part in _BETWEEN_PARTS.split(line)]
    if word_count <= _MOST_WORDS_WITHOUT_HEADING:
        # A bare number in the text may be a price or a room.
        claims += [part for part in _BETWEEN_SENTENCES.split(text) if part.strip() != "404"]
    return next((claim.strip() for claim in claims if _says_not_found(claim)), "")


def _says_not_found(claim: str) -> bool:
    words = re.findall(r"[\w']+", claim.lower().replace("’", "'"))
    return "?" not in claim and re.fullmatch(_NOT_FOUND, " ".join(words)) is not None
