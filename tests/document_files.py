"""Small PDF and DOCX files, written out by hand."""

import io
import zipfile

from loopback import Reply

from linksieve.core.rules.file_types import DOCX

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
IMAGE = "q 100 0 0 100 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 /F /AHx ID 80> EI Q"


def line(text, y=700, size=12):
    return f"BT /F1 {size} Tf 72 {y} Td ({text}) Tj ET\n"


def pdf(*pages, link=None, trailer=""):
    """Each page is a content stream. `link` covers the line at the height of 700."""
    kids = " ".join(f"{4 + 2 * n} 0 R" for n in range(len(pages)))
    annotation = f"/Annots[<</Subtype/Link/Rect[70 695 400 715]/A<</S/URI/URI({link})>>>>]"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for number, content in enumerate(pages):
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents {5 + 2 * number} 0 R"
            f"/Resources<</Font<</F1 3 0 R>>>>{annotation if link else ''}>>",
            f"<</Length {len(content)}>>\nstream\n{content}\nendstream",
        ]
    text, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{each}\nendobj\n"
    end = (
        f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R{trailer}>>\nstartxref\n{len(text)}\n%%EOF"
    )
    return Reply((text + table + end).encode(), type="application/pdf")


def encrypted_pdf():
    keys = f"/O<{'11' * 32}>/U<{'22' * 32}>"
    return pdf(
        line("Secret"), trailer=f"/Encrypt<</Filter/Standard/V 1/R 2/P -4{keys}>>/ID[<00><00>]"
    )


def docx(heading, text, link):
    body = f"""<w:document {WORD} xmlns:r="{RELATIONSHIPS}"><w:body>
        <w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr><w:r><w:t>{heading}</w:t></w:r></w:p>
        <w:p><w:hyperlink r:id="a"><w:r><w:t>{text}</w:t></w:r></w:hyperlink></w:p>
        </w:body></w:document>"""
    links = f"""<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">
        <Relationship Id="a" Type="{RELATIONSHIPS}/hyperlink" Target="{link}"/></Relationships>"""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("word/document.xml", body)
        archive.writestr("word/_rels/document.xml.rels", links)
    return Reply(file.getvalue(), type=DOCX)
