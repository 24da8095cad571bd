"""Labels and other values that colour the points, from a column of their table or from a file of their own."""

import re
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from .messages import fail
from .sources import Array, Source

# What --append calls its results. A second result of the same name has _2 after it.
LABEL_COLUMN = re.compile(r"(label|group)(_\d+)?", re.IGNORECASE)
CLASS_COLUMN = re.compile(r"class|classification|cluster|category|type|species", re.IGNORECASE)

# Whole numbers with up to this many different values are classes, whatever they are called.
MOST_UNNAMED_CLASSES = 12

# The classes of LAS that no version gives another meaning.
LAS_CLASSES = {
    0: "never classified",
    1: "unclassified",
    2: "ground",
    3: "low vegetation",
    4: "medium vegetation",
    5: "high vegetation",
    6: "building",
    7: "low noise",
    9: "water",
    10: "rail",
    11: "road surface",
    12: "overlap",
    13: "guard wire",
    14: "conductor wire",
    15: "transmission tower",
    16: "insulator",
    17: "bridge deck",
    18: "high noise",
}


class Kind(Enum):
    NUMBERS = auto()  # drawn along a colour bar
    CLASSES = auto()  # listed in a legend
    CLUSTERS = auto()  # classes that have centres; a negative label means "in none"
    GROUPS = auto()  # clusters without centres, since a group may be a ring or cross a periodic face


@dataclass
class Values:
    name: str
    data: Array  # a value for each point
    kind: Kind


def is_whole(data: Array) -> bool:
    if data.dtype.kind != "f":
        return data.dtype.kind in "iub"
    return bool(np.all((data == np.round(data)) & (abs(data) < 2.0**63)))


def is_numbered_by_first_appearance(labels: Array) -> bool:
    """Groups are numbered like this, and counts hardly ever are."""
    highest_so_far = np.maximum.accumulate(labels)
    return bool(labels.min() >= -1 and labels[0] <= 0 and np.all(np.diff(highest_so_far) <= 1))


def classify(name: str, data: Array) -> Values:
    """Decides whether the values are amounts or the names of classes."""
    if data.dtype.kind == "S":
        data = np.char.decode(data, "utf-8", "replace")
    if data.dtype.kind == "U":
        return Values(name, data, Kind.CLASSES)
    if not is_whole(data):
        return Values(name, data, Kind.NUMBERS)
    whole = data.astype(np.int64)
    if LABEL_COLUMN.fullmatch(name):
        return Values(name, whole, Kind.CLUSTERS if name.lower().startswith("label") else Kind.GROUPS)
    if CLASS_COLUMN.fullmatch(name) or len(np.unique(whole)) <= MOST_UNNAMED_CLASSES:
        return Values(name, whole, Kind.CLASSES)
    if is_numbered_by_first_appearance(whole) and np.any(np.diff(whole) < 0):
        return Values(name, whole, Kind.GROUPS)
    return Values(name, data, Kind.NUMBERS)


def find_column(source: Source, wanted: str) -> str | None:
    """By name in any letter case, or by number from 1."""
    if wanted in source.columns:
        return wanted
    if wanted.isdecimal() and 1 <= int(wanted) <= len(source.columns):
        return source.columns[int(wanted) - 1]
    return next((name for name in source.columns if name.lower() == wanted.lower()), None)


def label_columns(source: Source) -> list[str]:
    return [name for name in source.columns if LABEL_COLUMN.fullmatch(name)]


def values_of_column(source: Source, name: str) -> Values:
    data = source.column(name)
    if name == "classification" and source.info["format"][0] in ("las", "laz"):
        codes, code_of_point = np.unique(data, return_inverse=True)
        names = np.array([f"{code:2} {LAS_CLASSES.get(code, '')}" for code in codes], dtype=object)
        return Values(name, names[code_of_point], Kind.CLASSES)
    return classify(name, data)


def is_words(head: bytes) -> bool:
    """Whether a file begins as text in which most lines do not start with a number."""
    lines = head.splitlines()
    numbers = sum(re.match(rb"\s*[-+.]*\d", line) is not None for line in lines)
    return b"\0" not in head and 2 * numbers < len(lines)


def read_value_file(file: Source) -> Array | None:
    """A value for each row, or None if the file holds something else.

    The tools cannot read thousands of labels on one line, or words without coordinates, so those two are read here.
    """
    head = file.head()
    if not head.translate(None, b"-0123456789 \t\r\n"):
        try:
            return np.array(file.path.read_bytes().split(), dtype=np.int64)
        except (ValueError, OverflowError):
            return None
    if is_words(head) and not file.is_readable():
        return np.array([line.strip() for line in file.path.read_bytes().splitlines()])
    if len(file.coordinates) != 1:
        return None
    valid = file.valid_rows()
    data = np.full(len(valid), np.nan)
    data[valid] = file.points().ravel()
    return data


def match_to_points(data: Array, noun: str, file: Source, source: Source) -> Array:
    """A file has a value for each point, or one for each row, skipped rows included."""
    if len(data) == source.count:
        return data
    valid = source.valid_rows()
    if len(data) == len(valid):
        return np.asarray(data[valid])
    fail(f"{file.path} has {len(data)} {noun}, but {source.path} has {source.count} points")


def labels_of_file(file: Source, source: Source) -> Values:
    data = read_value_file(file)
    if data is None or not is_whole(data):
        fail(f"{file.path} is not labels, which are one whole number for each point; --colour takes other values")
    return Values("cluster", match_to_points(data.astype(np.int64), "labels", file, source), Kind.CLUSTERS)


def values_of_file(file: Source, source: Source) -> Values:
    data = read_value_file(file)
    if data is None:
        fail(f"{file.path} is not one value for each point; kdtree-query writes such a file under --print distances")
    return classify(file.path.name, match_to_points(data, "values", file, source))
