"""Turn a file's bytes into text, a block of whole rows at a time."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO

from ogive.data.files.options import FileOptions
from ogive.errors import InputError, Message

HEAD, CHUNK = 1 << 20, 1 << 23  # bytes
MAX_LINE = 20_000_000  # characters
_MEASURED = 1_000_000_000  # how far a line past the limit is followed, to give its size
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


def blocks_of_rows(stream: IO[bytes], options: FileOptions, notes: dict[str, str]) -> Iterator[str]:
    blocks, rest = _decoded(stream, options, notes), ""
    for block in blocks:
        if len(rest) + len(block) > MAX_LINE:
            _refuse_long_line(len(rest) - rest.rfind("\n") - 1, block, blocks)
        text = rest + block
        end = _end_of_rows(text)
        if end:
            yield text[:end]
        rest = text[end:]
    if rest:
        yield rest


def _decoded(stream: IO[bytes], options: FileOptions, notes: dict[str, str]) -> Iterator[str]:
    """ASCII reads the same in UTF-8 and Windows-1252, so the first other bytes decide."""
    encoding, decoder, size = options.encoding, None, HEAD
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    while block := stream.read(size) + stream.readline(1 << 10):
        size = CHUNK
        if decoder is not None:
            text = decoder.decode(block)
        elif encoding is None and block.isascii() and b"\0" not in block:
            text = block.decode()
        else:
            encoding = encoding or _detected(block)
            assumed = encoding == "cp1252" and options.encoding is None
            encoding = (assumed and options.training.encoding) or encoding
            decoder = codecs.getincrementaldecoder(encoding)()
            text = decoder.decode(block).removeprefix("\ufeff")
            if assumed and not options.training.encoding:
                notes["encoding"] = Message(
                    "It is not UTF-8, so it was read as Windows-1252, which gives {!r}. If that "
                    "looks wrong, name its `encoding=`, such as cp1251.",
                    _example(text),
                )
        yield newlines.decode(text)
    yield newlines.decode(decoder.decode(b"", final=True) if decoder else "", final=True)


def _detected(block: bytes) -> str:
    import chardet

    found = chardet.detect(
        block, max_bytes=len(block), include_encodings=_ENCODINGS, compat_names=False
    )
    return found["encoding"] or "utf-8"


def _example(text: str) -> str:
    """The first value that is not ASCII."""
    at = next((match.start() for match in re.finditer(r"[^\0-\x7f]", text)), 0)
    cells = re.split(r'[\r\n\t,;|"]', text[max(at - 30, 0) : at + 30])
    return next((cell.strip() for cell in cells if not cell.isascii()), "")


def _end_of_rows(text: str) -> int:
    """After the last line's end that is not inside quotes."""
    last = end = text.rfind("\n") + 1
    is_open = '"' in text and text.count('"', 0, end) % 2
    while is_open:
        start = text.rfind("\n", 0, text.rfind('"', 0, end)) + 1
        is_open, end = text.count('"', start, end) % 2 == 0, start
    return end if last - end < MAX_LINE else last  # a quote that stays open so long is an inch mark


def _refuse_long_line(size: int, block: str, blocks: Iterator[str]) -> None:
    """`size` is that of the line so far, and `block` continues it."""
    size += len(block.partition("\n")[0])
    if size <= MAX_LINE:
        return
    while "\n" not in block and size < _MEASURED and (block := next(blocks, "\n")):
        size += len(block.partition("\n")[0])
    raise InputError(
        f"It has a line of {'over ' * (size >= _MEASURED)}{size / 1e6:,.0f} MB, and the limit is "
        f"{MAX_LINE / 1e6:g} MB. Give a table that has each row on a line of its own."
    )
