import contextlib

import pytest

import nogo
from nogo.readers.text import read_text

WORDS = ["plain", "é", "Straße", "März – 3°", "робот", "机器人", "a\xa0b", "−1"]
TEXTS = [
    *(f"trip,x,y\n{f'{word} 0,1.5,2.25{chr(10)}' * rows}" for word in WORDS for rows in (1, 400)),
    *(f"# {word}\nimage: map.pgm\n{pad}" for word in WORDS for pad in ("", " ")),
    "x,y\n" + "1.5,2.5\n" * 20_000 + "é,1\n",
    "type octile\nheight 9\nwidth 300\nmap\n" + ("@" * 150 + ".T" * 75 + "\n") * 9,
    "S.G",
    "°C,x\n1,−2\n",
    "0\n1\n",
    "",
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_tables_and_maps_are_read_as_they_were_written(tmp_path, encoding):
    """The library's own best guess takes some of these for Chinese, or UTF-8 for Windows-1252."""
    read = 0
    for text in TEXTS:
        with contextlib.suppress(UnicodeEncodeError):
            (tmp_path / "file").write_bytes(text.replace("\n", "\r\n").encode(encoding))
            assert read_text(tmp_path / "file") == text
            read += 1
    assert read > len(TEXTS) / 2


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", bytes(range(256)), b"\0" * 9])
def test_other_bytes_are_refused(tmp_path, data):
    (tmp_path / "file").write_bytes(data)
    with pytest.raises(nogo.InputError, match="not a text file"):
        read_text(tmp_path / "file")
