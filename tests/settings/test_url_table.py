import pytest

from linksieve import InputError
from linksieve.settings.url_table import urls_in_table

A, B = "https://a.test/x,y", "https://a.test/b"


@pytest.mark.parametrize(
    "text",
    [
        f'URL\n"{A}"\n{B}\n',
        f'Top pages,Clicks,CTR\n"{A}",120,3.5%\n{B},7,1%\n',
        f"Title;Address\nOne;{A}\n;\nTwo;{B}\n",
        f"Pages of May\n\nRank\tPage\n1\t{A}\n2\t{B}\n",
        f'sep=;\n"Page";"Clicks"\n"{A}";"1,5"\n"{B}";"2"\n',
    ],
)
def test_a_table_as_people_export_it(text):
    assert [cell.url for cell in urls_in_table(text, "t.csv", None)] == [A, B]


def test_two_columns_of_urls_need_a_choice():
    text = f"From,To\n{B},{B}2\n"
    with pytest.raises(InputError, match="--url-column"):
        urls_in_table(text, "t.csv", None)
    assert [cell.url for cell in urls_in_table(text, "t.csv", "to")] == [f"{B}2"]


def test_the_command_takes_a_table_and_no_header_becomes_a_host(serve, cli, tmp_path):
    proxy = serve({"*": "<title>x</title>"})
    (tmp_path / "t.csv").write_bytes("Page,Clicks\r\nhttp://a.test/,3\r\n".encode("utf-16"))
    cli("crawl", "--urls", "t.csv", "--proxy", proxy.origin, "--delay", 0)
    assert [hit.path for hit in proxy.log] == ["http://a.test/robots.txt", "http://a.test/"]
