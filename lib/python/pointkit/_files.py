"""Reads the points of any file that the commands read."""

import ctypes
import os
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _structs as structs
from ._context import Context, Owned
from ._library import library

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


def copy_of(points: structs.pk_points) -> NDArray[np.floating[Any]]:
    dtype = np.dtype(np.float32 if points.type == structs.PK_FLOAT else np.float64)
    if points.count == 0:
        return np.empty((0, points.dims), dtype)
    row_bytes = points.dims * dtype.itemsize
    stride = points.stride or row_bytes
    memory = (ctypes.c_char * ((points.count - 1) * stride + row_bytes)).from_address(points.data)
    return np.ndarray((points.count, points.dims), dtype, memory, strides=(stride, dtype.itemsize)).copy()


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
    reader = Owned(Context(), library.pk_reader_open, library.pk_reader_close, c_string(path), options)
    try:
        points = structs.pk_points()
        reader.context.check(library.pk_reader_read(reader, -1, points))
        if note := library.pk_reader_note(reader):
            warnings.warn(note.decode(errors="replace"), stacklevel=2)
        return copy_of(points)
    finally:
        reader.close()
