"""Reading the audit's report in a browser tab."""

import csv
import shutil
import subprocess

import pytest

PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}


def column(tab, section, number):
    return tab.locator(f"#{section} tbody td:nth-child({number})").all_inner_texts()


def in_panel(tab, heading):
    listing = tab.locator(f"#panel h4:has-text('{heading}') + ul")
    for more in listing.locator(".more").all():
        more.click()
    return listing.locator(".page").all_inner_texts()


def downloaded(tab, section):
    with tab.expect_download() as download:
        tab.locator(f"#{section}").get_by_text("Download CSV").click()
    assert download.value.suggested_filename == f"127.0.0.1-{section}.csv"
    assert download.value.path().read_bytes().startswith(b"\xef\xbb\xbf")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def printed(tab):
    """The text of each sheet, without its spaces."""
    pdftotext = shutil.which("pdftotext") or pytest.skip("needs pdftotext on PATH")
    command = [pdftotext, "-raw", "-enc", "UTF-8", "-", "-"]
    done = subprocess.run(command, input=tab.pdf(format="A4"), capture_output=True, check=True)
    return ["".join(sheet.split()) for sheet in done.stdout.decode().split("\f")[:-1]]
