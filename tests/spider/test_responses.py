"""Forms and `follow`, against Scrapy's own."""

import pytest
from needs import needs_scrapy

import linksieve

scrapy = needs_scrapy()

URL = "http://a.example/page"
HTML = b"""<form method=post action=send><input name=a><input type=hidden name=b><textarea name=t>
</textarea><input type=checkbox name=on checked><input type=radio name=off><input type=reset name=r>
<select name=one><option>x<option>y</select><select name=none></select>
<select name=many multiple><option selected>p<option>q</select><input type=submit name=go></form>
<a href=first>1</a><a name=anchor>2</a><a href=second>3</a>"""
OURS = linksieve.Response(URL, body=HTML, headers={"Content-Type": "text/html; charset=utf-8"})
THEIRS = scrapy.http.HtmlResponse(URL, body=HTML, encoding="utf-8")


def sent(request):
    names = ("url", "method", "body", "meta", "priority", "dont_filter", "cb_kwargs", "flags")
    return {name: getattr(request, name) for name in names}


@pytest.mark.filterwarnings("ignore:FormRequest")
@pytest.mark.parametrize("options", [{}, {"method": None}, {"method": "GET"}])
def test_a_form_is_sent_as_scrapy_sends_it(options):
    ours = linksieve.FormRequest.from_response(OURS, **options)
    assert sent(ours) == sent(scrapy.FormRequest.from_response(THEIRS, **options))
    assert "a=&b=&" in ours.url + ours.body.decode()


def test_follow_all_leaves_out_anchors_and_takes_scrapys_positional_arguments():
    arguments = (None, "PUT", {}, b"body", {}, {"k": 1}, "utf-8", 3, True, None, {"n": 1}, ["f"])
    ours, theirs = ([*map(sent, r.follow_all(r.css("a"), *arguments))] for r in (OURS, THEIRS))
    assert ours == theirs
    assert len(ours) == 2
