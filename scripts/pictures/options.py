"""The command line."""

import argparse
import shutil
from dataclasses import dataclass
from pathlib import Path

from .canvas import MOVIES, STILLS
from .messages import BAD_USAGE, MISSING_PART, PROGRAM, fail

DESCRIPTION = """\
Draws what the pointkit tools read and write. The input decides the picture:

  POINTS          the points, coloured by their label or group column if they have one
  POINTS LABELS   clusters, with their centres and sizes
  TREE            the split planes of a balanced tree, or the boxes of a spatial one
  FLOCK           an arrow for each boid; frames make a movie in a window, a GIF or an MP4
  LOG...          the curves of boids-sim --log or kmeans --sweep, overlaid

Without -o it opens a window or, if there is no display, saves a PNG in the current folder."""

EXAMPLES = f"""\
examples:
  {PROGRAM} data/chainlink.data labels.txt -o clusters.png
  {PROGRAM} survey.las --colour classification
  {PROGRAM} after.ply --colour distances.txt --view top"""

# These are passed on to the tools.
READING_OPTIONS = {
    "exclude": ("LIST", "columns that are not coordinates"),
    "from": ("FORMAT", "the format, if it is not recognised"),
    "frame": ("N", "draw frame N, counted from 0"),
    "skip-lines": ("N", "skip the first N lines"),
    "comment": ("CHAR", "lines that begin with CHAR are comments"),
}
READING_FLAGS = {
    "header": "the first row names the columns",
    "no-header": "the first row is a point",
    "decimal-comma": "read 1,234 as 1.234",
}

MOST_POINTS = 50_000


@dataclass
class Options:
    files: list[str]
    output: Path | None
    colour: str | None
    view: str | None
    standardize: bool
    picture: str | None  # what --as names
    sample: int | None
    inches: float
    reading: list[str]

    @property
    def most_points(self) -> int:
        return self.sample or MOST_POINTS


def make_parser() -> argparse.ArgumentParser:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(PROGRAM, description=DESCRIPTION, epilog=EXAMPLES, formatter_class=layout)
    add = parser.add_argument
    add("file", metavar="FILE", help="in any format that points-convert reads; - is standard input")
    add("more", metavar="LABELS|LOG", nargs="*", default=[], help="a label for each point, or more logs")
    add("-o", "--output", type=Path, metavar="FILE", help="save as " + ", ".join(STILLS + MOVIES))
    add("--colour", "--color", metavar="COLUMN|FILE", help="colour by a column, or by a file of one value a point")
    add("--view", choices=["top", "side", "3d"], help="by default, top for a flat cloud and 3d for any other")
    add("--standardize", action="store_true", help="give the columns equal weight, as kmeans does")
    add("--as", dest="picture", choices=["points", "flock"], help="draw this, whatever FILE looks like")
    add("--sample", type=int, metavar="N", help="draw at most N points (50000) or boids (4000)")
    add("--size", type=float, default=7.5, metavar="INCHES", help="the picture's width (7.5)")
    add = parser.add_argument_group("options for reading FILE, as for the tools").add_argument
    add("-c", "--columns", metavar="LIST", help="the coordinates, by number from 1 or by name")
    for name, (value, meaning) in READING_OPTIONS.items():
        add(f"--{name}", dest=name, metavar=value, help=meaning)
    for name, meaning in READING_FLAGS.items():
        add(f"--{name}", dest=name, action="store_true", help=meaning)
    return parser


def check(options: Options) -> None:
    suffix = options.output.suffix.lower() if options.output else ".png"
    if suffix not in STILLS + MOVIES:
        fail(f"{options.output}: the name must end in one of {', '.join(STILLS + MOVIES)}", BAD_USAGE)
    if (options.sample is not None and options.sample < 1) or not 1 <= options.inches <= 100:
        fail("--sample must be positive, and --size from 1 to 100", BAD_USAGE)
    if options.colour and len(options.files) > 1:
        fail("--colour goes with a single file; leave out either it or the labels", BAD_USAGE)
    if options.picture == "flock" and (options.colour or len(options.files) > 1):
        fail("a flock is coloured by its headings; leave out --as flock to colour it otherwise", BAD_USAGE)
    if suffix == ".mp4" and not shutil.which("ffmpeg"):
        fail("an MP4 needs ffmpeg; install that, or save a .gif", MISSING_PART)


def parse_options(words: list[str]) -> Options:
    given = vars(make_parser().parse_intermixed_args(words))
    reading = [f"--{name}={given[name]}" for name in ("columns", *READING_OPTIONS) if given[name]]
    reading += [f"--{name}" for name in READING_FLAGS if given[name]]
    options = Options(
        files=[given["file"], *given["more"]],
        output=given["output"],
        colour=given["colour"],
        view=given["view"],
        standardize=given["standardize"],
        picture=given["picture"],
        sample=given["sample"],
        inches=given["size"],
        reading=reading,
    )
    check(options)
    return options
