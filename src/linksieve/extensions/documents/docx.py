"""Word's documents, by mammoth."""

import io
import zipfile

import mammoth

from linksieve.extensions.documents.document import Document, Unreadable

_STYLES = "p[style-name='Title'] => h1:fresh"
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


def from_docx(body: bytes) -> Document:
    if not zipfile.is_zipfile(io.BytesIO(body)):
        raise Unreadable(f"the DOCX file is {'encrypted' if _ENCRYPTED in body else 'damaged'}")
    # An image is given by its description alone, and nothing outside the file is read.
    images = mammoth.images.img_element(lambda _: {"src": ""})
    try:
        result = mammoth.convert_to_html(io.BytesIO(body), style_map=_STYLES, convert_image=images)
    except Exception as error:  # it has no class of its own, and passes on those of zip and XML
        raise Unreadable("the DOCX file is damaged") from error
    return Document(result.value)
