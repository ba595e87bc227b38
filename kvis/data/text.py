"""A file's bytes as lines of text."""

import re
from dataclasses import dataclass

from kvis.core.errors import KvisError, quoted
from kvis.data.blocked import Blocked
from kvis.data.limits import MOST_LINES, check_limit

# The encodings that the preview offers. The command line takes any that Python knows.
ENCODINGS = {
    "cp1252": "Western (Windows-1252)",
    "latin_1": "Western (ISO 8859-1)",
    "mac_roman": "Western (Mac)",
    "cp1250": "Central European (Windows-1250)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp1253": "Greek (Windows-1253)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1256": "Arabic (Windows-1256)",
    "cp1257": "Baltic (Windows-1257)",
    "cp874": "Thai (Windows-874)",
    "gb18030": "Chinese, simplified (GBK)",
    "cp950": "Chinese, traditional (Big5)",
    "cp932": "Japanese (Shift JIS)",
    "cp949": "Korean (Windows-949)",
}
_CONTROL_CHARACTERS = tuple(map(chr, range(9)))
_LINE_END = re.compile(r"\r\n?|\n")
_BLOCK = 100_000  # characters, and then the rest of that line
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_NOT_WESTERN = re.compile(r"[^\x00-\x7f]{2}")  # Western words seldom have two accents in a row


@dataclass(frozen=True)
class Text:
    text: str
    encoding: str = ""  # empty for Unicode, which leaves no doubt
    guess: str = ""  # a sentence, if the encoding was guessed
    is_doubtful: bool = False


def decoded(content: bytes, name: str, encoding: str | None = None) -> Text:
    if encoding is not None:
        try:
            return Text(content.decode(encoding), encoding)
        except LookupError:
            raise KvisError(
                f"{quoted(encoding)} is no encoding. Examples: utf-8, gbk, cp1251."
            ) from None
        except ValueError:
            raise KvisError(f"{name} is not in the encoding {encoding}.") from None
    from charset_normalizer import from_bytes

    # Its statistical guesses misjudge short tables, so these options turn them off. It then follows
    # a byte-order mark, or takes the first encoding in which the whole file is valid.
    match = from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "cp1252", "latin_1"],
        steps=1,
        chunk_size=1,
        threshold=100,
        preemptive_behaviour=False,
    ).best()
    text = str(match)
    if match is None or any(character in text for character in _CONTROL_CHARACTERS):
        raise KvisError(
            f"{name} is not a text table: it is binary, like an image, "
            "or in an unknown encoding. Save it as CSV (UTF-8) or .xlsx."
        )
    odd = _NOT_WESTERN.search(text) if match.encoding in ENCODINGS else None
    if match.encoding not in ENCODINGS or not (found := odd or _NOT_ASCII.search(text)):
        return Text(text)
    before, after = text[max(0, found.start() - 12) : found.start()], text[found.start() :][:12]
    example = re.split(r"[\s,;]", before)[-1] + re.split(r"[\t\n\r ,;]", after)[0]
    example = "".join(letter if letter.isprintable() else "?" for letter in example)
    guess = (
        f"{name} is not UTF-8, and is read as {ENCODINGS[match.encoding]}, which gives "
        f"{quoted(example)}. If that is wrong, choose its encoding (--encoding gbk)."
    )
    return Text(text, match.encoding, guess, bool(odd))


class Lines(Blocked[str]):
    """They are cut from the text as they are needed, so that a large file is not held twice."""

    def __init__(self, text: str, name: str) -> None:
        self._text, self._spans, starts = text, list[slice](), [0]
        start, end = 0, len(text)
        while start < end and text[start] == "\ufeff":
            start += 1
        while end > start and text[end - 1] == "\x1a":
            end -= 1
        while start <= end:
            found = _LINE_END.search(text, start + _BLOCK, end)
            stop, after = found.span() if found else (end, end + 1)
            stop -= bool(found) and text[stop - 1 : after] == "\r\n"  # the search began inside it
            self._spans.append(slice(start, stop))
            starts.append(starts[-1] + self._block_text(-1).count("\n") + 1)
            check_limit(name, starts[-1] - 1, MOST_LINES, "lines")
            start = after
        super().__init__(starts)

    def _block_text(self, number: int) -> str:
        text = self._text[self._spans[number]]
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text

    def block(self, number: int) -> list[str]:
        return self._block_text(number).split("\n")


def lines_of(text: str, name: str) -> list[str]:
    return list(Lines(text, name))
