"""Links that act: by their URL, by their label and look, and by their kind."""

import pytest

from linksieve.core.parse.actions import with_actions_refused
from linksieve.core.parse.page import Page
from linksieve.core.parse.redaction import tokens_of
from linksieve.core.rules.actions import kind_of, why_action
from linksieve.core.rules.tokens import without_tokens

SITE = "https://site.test"
WITH_TOKENS = """
    /login/logout.php?sesskey=aB3dE9 /x?authenticity_token=a1b2c3 /x?_token=a1b2c3
    /index.php?option=com_x&0123456789abcdef0123456789abcdef=1
    /comment.php?action=trashcomment&_wpnonce=0b77d1c3aa /index.php?action=zap&token=5f1c2ab90e
""".split()
ACTS = """
    /logout /accounts/logout/ /users/sign_out /logout.php /index.php?title=Special:UserLogout
    /wiki/Special:UserLogout /ucp.php?mode=logout&sid=1 /?logout=1 /shared?token=5f1c2ab90e
    /wp-admin/post.php?post=7&action=trash /wp-admin/post-new.php
    /user-edit.php?id=2 /edit_delete.php /edit-delete?x=a /?add-to-cart=7
    /index.php?title=Tea&action=rollback /node/7/delete /delete_post.php?id=7 /wishlist/add/7
    /newsletter/unsubscribe?u=4 /doku.php?do=revert /cart/remove/12 /konto/abmelden
""".split()
READS = """
    / /wiki/Logout_(ceremony) /help/how-to-delete-an-account /search?q=logout /?s=delete
    /docs/api/delete /tag/trash /2024/05/remove-stains /edit.php?post_status=trash /blog/logout
    /list?pageToken=a1b2c3d4 /glossary/token /undelete-guide /index.php?title=Tea&action=history
    /std/ops/add.html /edit.php?paged=2 /watch?v=7 /post/7
""".split()


@pytest.mark.parametrize("target", WITH_TOKENS + ACTS + READS)
def test_a_url_acts_by_its_words_with_a_login_and_by_a_token_without(target):
    assert bool(why_action(SITE + target, logged_in=True)) is (target not in READS)
    assert bool(why_action(SITE + target, logged_in=False)) is (target in WITH_TOKENS)


def test_a_redacted_url_has_no_token_and_is_still_refused():
    url = without_tokens(f"{SITE}/a?id=7&token=9a41c07be2d35f68%2B%5C&b=1")
    assert url == f"{SITE}/a?id=7&token=REDACTED&b=1" and why_action(url, logged_in=True)


def refused(html, logged_in=True):
    page = Page(html, f"{SITE}/here/7", "utf-8", {}, max_links=100, robot="x")
    links = with_actions_refused(page, tokens_of(page), logged_in=logged_in)
    return [link.url.removeprefix(SITE) for link in links if link.annotation]


MENU = '<div class="dropdown-menu">{}</div>'
ACTING_LINKS = [
    MENU.format('<a href="/a/addresses/2/default_for_shipping/">Set as default address</a>'),
    MENU.format('<a href="/a/osoitteet/2/oletus/">Aseta oletukseksi</a>'),
    MENU.format('<a href="?style=unified&whitespace=show-all">Show all changes</a>'),
    MENU.format('<a href="/i18n?lang=de">Deutsch</a>'),
    '<a class="ui button" href="?style=split" data-tooltip-content="Split View"><svg></svg></a>',
    '<a href="/lists/k/lines/3/to/j/">Move to Office</a>',
    '<a href="/tickets/7/escalate">Escalate</a>',
    '<a href="/tickets/7/?take">Take</a>',
    '<a href="/tickets/7/x">↻</a>',
    '<a href="/n/12">Mark as read</a>',
    '<a href="/n/12">Snooze this alert</a>',
    '<a href="/e/7">Delete</a>',
    '<a href="/x.php?id=7&op=3">Cancel order</a>',
    '<a href="/account/reset-api-key">Reset API key</a>',
    '<a href="/k/std">Als Standard festlegen</a>',
    '<a href="/k/x">Se désabonner</a>',
    '<a href="/k/x">Сделать основным</a>',
    '<a href="/k/x">カートに追加</a>',
    '<a href="/bye">Log out</a>',
    '<table><tr><td><div role=menu><a href="/ann/nudge">Nudge</a></div></table>',
    '<a class="btn" href="/admin/prune-logs">Prune logs</a>',
    '<a class="btn" href="/admin/reindex">Reindex</a>',
    '<a href="/admin/reindex"><button>Reindex</button></a>',
    '<a class="btn btn-danger" href="/r/7">Poista</a>',
    '<a href="/r/7"><i class="fa fa-trash"></i></a>',
    '<a href="/k/x"><img src="x.png"></a> <a href="/k/x">Empty basket</a>',
    '<input type=hidden name=csrf value=5f1c2ab90e><a href="/k?h=5f1c2ab90e">Yes</a>',
    '<a href="/k" data-confirm="Sure?">Yes</a>',
]
ORDINARY_LINKS = [
    MENU.format('<a href="/accounts/orders/">Order history</a><a href="/tea_1/">Tea</a>'),
    MENU.format('<a href="/index.php?page=profile">Profile</a><a href="/archive/">Archive</a>'),
    MENU.format('<a href="?sort=oldest">Oldest</a><a href="/wiki/?action=_pages">Pages</a>'),
    '<a class="btn" href="/orders/7/">Bestellung 7</a><a class="btn" href="/k/x">View basket</a>',
    '<a class="btn" href="/commits/branch/main/src">History</a>',
    '<a class="btn" href="?page=2">Next</a><a class="btn" href="?blatt=3">3</a>',
    '<a class="btn" href="/dashboard/">Dashboard</a><a class="btn" href="/">Home</a>',
    '<a href="/users/7/posts">Beiträge</a><a href="/orders/7/invoice">Invoice</a>',
    '<a href="/p/1/brass-kettle">Brass kettle</a><a href="/p/2/teapot">Teapot</a>',
    '<a href="/questions/7/remove-a-key-from-a-map">Remove a key from a map</a>',
    '<a href="/issues/1">Add a dark theme</a><a href="/issues/2">Delete button is broken</a>',
    '<a href="/issues/1">Add tests</a><a href="/issues/2">Timer crashes</a>',
    '<a href="/help/accounts">Delete your account</a><a href="/sql-delete.html">DELETE</a>',
    '<a href="/2024/05/stains">Remove stains</a><a href="/news/2024/recap">Recap</a>',
    '<a href="/users/7">Mark Twain</a><a href="/about">About me</a><a href="/3/library/">Lib</a>',
    '<a href="/posts/7">Tea</a><a href="/posts/7" data-method="delete">Destroy</a>',
    '<a class="btn" href="https://other.test/x/7/go">Buy now</a>',
]


@pytest.mark.parametrize("html", ACTING_LINKS)
def test_with_a_login_a_link_acts_by_its_label_or_its_look(html):
    assert len(refused(html)) == 1
    assert refused(html, logged_in=False) == []


@pytest.mark.parametrize("html", ORDINARY_LINKS)
def test_titles_menus_and_buttons_that_only_show_a_page_are_let_through(html):
    assert refused(html) == []


@pytest.mark.parametrize("mark", ["data-method=delete", "DATA-TURBO-METHOD=post", "hx-patch=/x"])
def test_another_method_refuses_a_link_without_a_login(mark):
    html = f"<a href=/x {mark}>Tea</a><a href=/y data-method=get>Tea</a>"
    assert refused(html, logged_in=False) == ["/x"]


@pytest.mark.parametrize(
    ("first", "second", "label", "are_alike"),
    [
        ("/things/1/zap/9", "/things/2/zap/8", "", True),
        ("/u/ann/poke", "/u/bob/poke", "", True),
        ("/poke/ann", "/poke/bob", "Poke", True),
        ("/x?op=zap&name=ann&back=/a", "/x?op=zap&name=bob&back=/b", "Zap", True),
        ("/x?op=zap&id=1", "/x?op=view&id=1", "", False),
        ("/en/zap/7", "/en/orders/7", "", False),
        ("/account/zap", "/account/orders", "here", False),
    ],
)
def test_urls_are_of_one_kind_if_they_differ_only_in_the_record(first, second, label, are_alike):
    assert (kind_of(SITE + first, label) == kind_of(SITE + second, label)) is are_alike
