import pytest
from tables import table_urls

from linksieve import InputError

A, B = "https://a.test/x,y", "https://a.test/b"


@pytest.mark.parametrize(
    "text",
    [
        f'URL\n"{A}"\n{B}\n',
        f'Top pages,Clicks,CTR\n"{A}",120,3.5%\n{B},7,1%\n',
        f"Title;Address\nOne;{A}\n;\nTwo;{B}\n",
        f"Pages of May\n\nRank\tPage\n1\t{A}\n2\t{B}\n",
        f'Page,Title,Clicks\n"{A}",Home\tpage,12\n{B},Blog,3\n',
        f'Title;Page\n"One\ttwo";{A}\n"Three\t";{B}\n',
        f"Pages, by clicks\nPage\tClicks, all\n{A}\t1,5\n{B}\t2,5\n",
        f'sep=;\n"Page";"Clicks"\n"{A}";"1,5"\n"{B}";"2"\n',
    ],
)
def test_a_table_as_people_export_it(text):
    assert table_urls(text) == [A, B]


@pytest.mark.parametrize("note", ["team=docs", "a note"])
def test_a_tab_after_a_url_with_a_comma_makes_no_table(note):
    assert table_urls(f"{A}\t{note}\n{A}z\n") is None


def test_a_tab_in_a_table_with_no_headings_does_not_hide_that_it_is_ambiguous():
    text = f"{B},Home\tpage,12\n{B}2,Blog,3\n"
    with pytest.raises(InputError, match="may separate columns"):
        table_urls(text)
    assert table_urls(text, "1") == [B, f"{B}2"]


def test_two_columns_of_urls_need_a_choice():
    text = f"From,To\n{B},{B}2\n"
    with pytest.raises(InputError, match="--url-column"):
        table_urls(text)
    assert table_urls(text, "to") == [f"{B}2"]


def test_the_command_takes_a_table_and_no_header_becomes_a_host(serve, cli, tmp_path):
    proxy = serve({"*": "<title>x</title>"})
    (tmp_path / "t.csv").write_bytes("Page,Clicks\r\nhttp://a.test/,3\r\n".encode("utf-16"))
    cli("crawl", "--urls", "t.csv", "--proxy", proxy.origin, "--delay", 0)
    assert [hit.path for hit in proxy.log] == ["http://a.test/robots.txt", "http://a.test/"]
