"""Reads the points of any file that the commands read."""

import os
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _structs as structs
from ._context import Context, Owned
from ._library import library
from ._points import view_of

HEADERS = {None: structs.PK_FIND_HEADER, True: structs.PK_HEADER, False: structs.PK_NO_HEADER}


def c_string(text: str | os.PathLike[str] | None) -> bytes | None:
    if text is None:
        return None
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} has a null character")
    return encoded


def comment_mark(comment: str | None) -> int:
    if comment is None:
        return structs.PK_USUAL_COMMENTS
    return structs.PK_NO_COMMENTS if comment == "none" else ord(comment.encode("ascii"))


def read(
    path: str | os.PathLike[str],
    columns: str | None = None,
    *,
    exclude: str | None = None,
    format: str | None = None,
    header: bool | None = None,
    skip_lines: int = 0,
    comment: str | None = None,
    skip_invalid: bool = False,
    decimal_comma: bool = False,
    frame: int = -1,
) -> NDArray[np.floating[Any]]:
    """A row for each point: float32 if the file stores that, and otherwise float64.

    The options are those of the commands, with `format` for --from. So `columns` is such as "1-3" or "lon,lat".
    """
    options = structs.pk_read_options(
        columns=c_string(columns),
        exclude=c_string(exclude),
        format=c_string(format),
        header=HEADERS[header],
        skip_lines=skip_lines,
        comment=comment_mark(comment),
        skip_invalid=skip_invalid,
        decimal_commas=decimal_comma,
        frame=frame,
    )
    name = c_string(path)
    if name != b"-":
        os.stat(path)  # for Python's own exceptions, such as FileNotFoundError
    reader = Owned(Context(), library.pk_reader_open, library.pk_reader_close, name, options)
    try:
        points = structs.pk_points()
        reader.context.check(library.pk_reader_read(reader, -1, points))
        if note := library.pk_reader_note(reader):
            warnings.warn(note.decode(errors="replace"), stacklevel=2)
        return np.array(view_of(points))
    finally:
        reader.close()
