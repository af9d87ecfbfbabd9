import pytest

from linksieve.core.parse import directives


@pytest.mark.parametrize(
    ("lists", "nofollow"),
    [
        (["noindex, nofollow"], True),
        (["NONE"], True),
        (["noindex nofollow"], True),
        (["index, follow, max-image-preview: none"], False),
        (["otherbot: nofollow"], False),
        (["otherbot: noindex, nofollow"], False),
        (["otherbot: noindex", "nofollow"], True),
        (["LinkSieve: nofollow"], True),
        (["unavailable_after: 2030-01-01, nofollow"], True),
        (["nofollowing"], False),
    ],
)
def test_directives_have_values_and_addressees(lists, nofollow):
    assert directives.says(directives.merged(lists, "linksieve"), "nofollow") is nofollow
