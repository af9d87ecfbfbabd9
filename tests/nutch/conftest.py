from xml.sax.saxutils import escape

import pytest


@pytest.fixture
def conf_folder(tmp_path):
    """Write a conf folder from properties and files. Its regex file accepts all unless given."""

    def write(properties=None, files=None):
        folder = tmp_path / "conf"
        contents = {"regex-urlfilter.txt": "+.\n"}
        if properties is not None:
            rows = "".join(
                f"<property><name>{name}</name><value>{escape(value)}</value></property>\n"
                for name, value in properties.items()
            )
            contents["nutch-site.xml"] = f"<configuration>\n{rows}</configuration>\n"
        for name, content in (contents | (files or {})).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder

    return write
