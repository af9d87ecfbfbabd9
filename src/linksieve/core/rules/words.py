"""The words by which a link says that it changes something, or that it only shows something.

No list of verbs is ever complete. So a link that looks like an action is followed only if it has
one of the words for viewing something.
"""

import re
from collections.abc import Sequence


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


LEAVING = _set_of(
    "logout logoff signout signoff reauth endsession abmelden ausloggen deconnexion deconnecter "
    "déconnexion déconnecter cerrarsesion cerrarsesión salir sair esci uitloggen wyloguj выйти"
)
# One of these in a URL is evidence by itself.
DESTRUCTIVE = LEAVING | _set_of(
    "delete del remove destroy erase trash untrash purge wipe revert rollback undo restore reset "
    "unsubscribe unsub optout unfollow unwatch deactivate activate disable enable uninstall "
    "revoke cancel approve unapprove reject unpublish spam ban loeschen löschen entfernen "
    "supprimer eliminar borrar excluir verwijderen"
)
_ENGLISH = _set_of(
    "accept add apply assign attach buy claim clear clone close confirm convert create decline "
    "deny detach discard dismiss duplicate edit empty enrol enroll execute flush generate "
    "grant hide ignore impersonate insert install invite join leave make merge migrate modify mute "
    "pause pay promote publish rebuild redeem refresh regenerate rename renew reopen reorder "
    "resend resolve restart retry save send submit subscribe suspend sync terminate toggle "
    "upgrade upvote downvote verify withdraw"
)
# German and Dutch put the verb last.
_FINAL = _set_of(
    "abbestellen abbrechen ablehnen abmelden abonnieren aktivieren annehmen archivieren ausloggen "
    "bearbeiten beenden bestellen bestätigen deaktivieren entfernen entsperren erstellen festlegen "
    "freigeben hinzufügen kaufen kündigen leeren legen löschen markieren merken schließen senden "
    "setzen speichern sperren stornieren verschieben veröffentlichen wiederherstellen zurücksetzen "
    "ändern accepteren activeren annuleren archiveren bevestigen bewerken deactiveren instellen "
    "markeren opslaan opzeggen toevoegen uitloggen verplaatsen verwijderen verzenden wijzigen"
)
_OTHER_LANGUAGES = _set_of(
    # French
    "abonner accepter acheter activer ajouter annuler approuver archiver bloquer confirmer créer "
    "déplacer définir désabonner désactiver effacer enregistrer envoyer fermer marquer modifier "
    "publier quitter refuser retirer réinitialiser résilier valider vider "
    # Spanish and Portuguese
    "aceitar aceptar activar adicionar agregar anular apagar aprobar aprovar archivar arquivar "
    "ativar añadir bloquear cancelar cerrar comprar confirmar crear criar definir desactivar "
    "desativar editar enviar establecer fechar guardar marcar mover publicar quitar rechazar "
    "rejeitar remover restablecer salvar suscribirse tornar vaciar "
    # Italian
    "accetta acquista aggiungi annulla approva archivia attiva blocca cancella chiudi conferma "
    "crea disattiva elimina imposta invia iscriviti modifica pubblica rifiuta rimuovi salva segna "
    "sposta svuota "
    # Polish
    "aktywuj anuluj dodaj edytuj kup odrzuć opublikuj oznacz potwierdź przenieś ustaw usuń utwórz "
    "wyczyść wyłącz wyślij włącz zablokuj zamknij zapisz zatwierdź "
    # Russian
    "включить восстановить добавить заблокировать закрыть изменить купить опубликовать отклонить "
    "отключить отменить отметить отписаться отправить очистить переместить подписаться подтвердить "
    "принять редактировать сбросить сделать создать сохранить убрать удалить установить"
)
VERBS = DESTRUCTIVE | _ENGLISH | _FINAL | _OTHER_LANGUAGES
# These are as often nouns, so they count only in a link that is about some record.
VERBS_OR_NOUNS = _set_of(
    "archive block bookmark change check complete copy deploy drop favorite favourite flag follow "
    "fork import like lock mark move pin protect refund report run set share star start stop "
    "switch transfer update use vote watch"
)
# Chinese and Japanese, which have no spaces.
_UNSPACED = re.compile(
    "删除|刪除|移除|取消|添加|加入|设为|設為|标记|標記|退出|注销|登出|订阅|訂閱|购买|購買|清空|禁用|启用|"
    "削除|解除|追加|購入|既読に|に設定|に入れる|退会|キャンセル|ログアウト|無効に|有効に"
)
# As in "Snooze this alert" or "Flag as spam": after any verb, one of these makes a command.
_OBJECTS = _set_of("this these as all my me it now again")
_NO_VERBS = _set_of(
    "about after at by for from how in is not of on same such to what when where who why with"
)
_LONGEST_ORDER = 8  # words

READING = _set_of(
    "view show see read browse open go visit explore details detail more next previous prev first "
    "last older newer back continue search find list learn compare preview print download "
    "anzeigen ansehen weiter zurück mehr voir afficher lire suivant précédent retour ver leer "
    "siguiente anterior volver mostrar próximo vedi leggi successivo bekijk bekijken lees volgende "
    "vorige zobacz pokaż dalej подробнее смотреть далее назад 查看 详情 下一页 詳細 次へ"
)
# What sites call the pages about a record. A plural is taken for one too.
_PAGE_NAMES = _set_of(
    "about account activity admin basket blame blog board calendar cart catalog catalogue chat "
    "content dashboard description diff discussion documentation faq feed followers following "
    "gallery graph help history home inbox index info invoice log map media overview page people "
    "profile raw receipt schedule shop source status summary support team timeline tracking tree "
    "wiki"
)
# Parameters that choose what is shown.
NAVIGATION = _set_of(
    "id uuid page p pg paged offset start limit cursor after before q query search s sort order "
    "orderby dir filter state status type category cat tag tab section view title name slug "
    "year month date from to next ref utm itemid option module controller"
)

_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_SPLIT_VERB = re.compile(r"\b(log|sign|opt|end|cerrar) (out|off|session|sesi[oó]n)\b")


def words_of(text: str) -> list[str]:
    return _SPLIT_VERB.sub(r"\1\2", _WORD_BREAK.sub(" ", text).lower()).split()


def order_in(words: Sequence[str]) -> str | None:
    """The label's verb, if the label can be read as a command."""
    if not 0 < len(words) <= _LONGEST_ORDER:
        return None
    first = words[1] if words[0] in ("se", "s") and words[1:] else words[0]  # as in s'abonner
    if is_verb(first) or first in VERBS_OR_NOUNS:
        return first
    if words[-1] in _FINAL:
        return words[-1]
    if len(first) <= 2 * _LONGEST_ORDER and (found := _UNSPACED.search(first)):
        return found[0]
    is_unknown = first not in READING and first not in _NO_VERBS and first.isalpha()
    return first if is_unknown and has_object(words) and not names_page(words[:1]) else None


def is_verb(word: str) -> bool:
    undone = word[2:] if word.startswith("un") else None
    return word in VERBS or undone in VERBS or undone in VERBS_OR_NOUNS


def has_object(words: Sequence[str]) -> bool:
    return 1 < len(words) <= 5 and words[1] in _OBJECTS


def says_reading(words: Sequence[str]) -> bool:
    return bool(words) and not READING.isdisjoint((words[0], words[-1]))


def names_page(words: Sequence[str]) -> bool:
    last = words[-1] if words else ""
    return last in _PAGE_NAMES or (last.endswith("s") and not last.endswith(("ss", "us")))
