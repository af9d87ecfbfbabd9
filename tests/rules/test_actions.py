import pytest

from linksieve.rules.actions import redacted, why_action

ACTS = """
    /logout /accounts/logout/ /users/sign_out /logout.php /index.php?title=Special:UserLogout
    /wiki/Special:UserLogout /ucp.php?mode=logout&sid=1 /?logout=1
    /login/logout.php?sesskey=aB3dE9 /wp-admin/post.php?post=7&action=trash
    /index.php?title=Tea&action=rollback /node/7/delete /delete_post.php?id=7
    /newsletter/unsubscribe?u=4 /doku.php?do=revert /cart/remove/12 /x?authenticity_token=a1b2c3
    /index.php?option=com_x&0123456789abcdef0123456789abcdef=1 /konto/abmelden
    /comment.php?action=trashcomment&_wpnonce=0b77d1c3aa
""".split()
READS = """
    / /wiki/Logout_(ceremony) /help/how-to-delete-an-account /search?q=logout /?s=delete
    /docs/api/delete /tag/trash /2024/05/remove-stains /edit.php?post_status=trash /blog/logout
    /list?pageToken=a1b2c3d4 /glossary/token /undelete-guide /index.php?title=Tea&action=history
""".split()


@pytest.mark.parametrize("target", ACTS + READS)
def test_a_url_acts_by_its_segments_names_and_values(target):
    assert bool(why_action(f"https://site.test{target}")) is (target in ACTS)


def test_a_redacted_url_has_no_token_and_is_still_refused():
    url = redacted("https://site.test/a?id=7&token=9a41c07be2d35f68%2B%5C&b=1")
    assert url == "https://site.test/a?id=7&token=REDACTED&b=1" and why_action(url)
