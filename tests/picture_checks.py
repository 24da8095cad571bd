"""Checks what scripts/visualize.py draws: the colours at known places, the keys, the scales and the margins.

70-pictures.sh runs this beside chainlink.data and its labels. Each check leaves a file in the given folder, which
holds the failure or is empty.
"""

import itertools
import subprocess
import sys
import traceback
import warnings
from functools import cached_property
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import to_rgb
from PIL import Image

SCRIPTS = Path(__file__).resolve().parents[1] / "scripts"
sys.path.insert(0, str(SCRIPTS))
from pictures.colours import PALETTE  # noqa: E402
from pictures.command import run  # noqa: E402
from pictures.options import parse_options  # noqa: E402

CHECKS = []
VIRIDIS = matplotlib.colormaps["viridis"]


def check(function):
    CHECKS.append(function)


def shell(command):
    subprocess.run(command, shell=True, check=True)


def write(name, text):
    Path(name).write_text(text.replace("|", "\n") + "\n")


def write_table(name, header, table):
    np.savetxt(name, table, delimiter=",", header=header, comments="", fmt="%.10g")


class Picture:
    """A drawn and saved picture. Making one checks that no ink touches its edge."""

    def __init__(self, arguments, output="picture.png"):
        plt.close("all")
        self.figure = run(parse_options([*arguments.split(), "--size", "5", "-o", output]))
        self.axes = self.figure.axes[0]
        self.title = " ".join(self.axes.get_title().split())
        self.saved = np.asarray(Image.open(output).convert("RGB"))
        for edge in (self.saved[0], self.saved[-1], self.saved[:, 0], self.saved[:, -1]):
            assert edge.min() > 240, f"{arguments} is clipped"

    @cached_property
    def uncropped(self):
        self.figure.canvas.draw()
        return np.asarray(self.figure.canvas.buffer_rgba())[..., :3] / 255

    def colour_at(self, *place):
        height = len(self.uncropped)
        x, y = self.axes.transData.transform(place)
        return self.uncropped[int(height - y), int(x)]

    def key(self):
        """The colour of each line of the legend."""
        (legend,) = [axes.get_legend() for axes in self.figure.axes if axes.get_legend()]
        lines = zip(legend.get_texts(), legend.get_lines(), strict=True)
        return {text.get_text().strip(): to_rgb(line.get_color()) for text, line in lines}

    def bar(self):
        (bar,) = self.axes.child_axes
        return bar.get_ylabel(), *bar.get_ylim()

    def labels(self):
        return [self.axes.get_xlabel(), self.axes.get_ylabel()]

    def stretch(self):
        """Pixels to a unit of y, over pixels to a unit of x."""
        corner = np.array([self.axes.get_xlim()[0], self.axes.get_ylim()[0]])
        across, up = self.axes.transData.transform(corner + 1) - self.axes.transData.transform(corner)
        return up / across


def same(actual, expected, tolerance=0.02):
    assert np.allclose(actual, expected, atol=tolerance, rtol=0), f"{actual} is not {expected}"


def equal(actual, expected):
    assert actual == expected, f"{actual} is not {expected}"


@check
def clusters_have_their_sizes_and_colours_from_labels_of_any_shape():
    picture = Picture("chainlink.data labels.txt")
    sizes = np.bincount(np.loadtxt("labels.txt", dtype=int))
    equal(list(picture.key()), [*(f"{label} ({size})" for label, size in enumerate(sizes)), "centre"])
    pixels = [np.all(abs(picture.saved / 255 - to_rgb(colour)) < 0.01, axis=2).sum() for colour in PALETTE[:5]]
    equal([count > 200 for count in pixels], [True] * 4 + [False])
    for other in ("one-line.txt", "labels.npy"):
        assert np.array_equal(picture.saved, Picture(f"chainlink.data {other}").saved)


@check
def labels_go_by_row_past_skipped_rows_and_centres_are_means():
    write("gaps.txt", "0 0|nan 1|4 0|1 3|3 3|2 1")
    write("gaps-labels.txt", "7|7|7|2|2|-1")
    picture = Picture("gaps.txt gaps-labels.txt")
    equal(picture.title, "gaps.txt: 5 points in 2 clusters")
    for place, line in [((4, 0), "7 (2)"), ((1, 3), "2 (2)"), ((2, 1), "none (1)"), ((2, 3), "centre")]:
        same(picture.colour_at(*place), picture.key()[line])
    write("gaps-labels.txt", "-1 -1 -1 -1 -1")
    equal(list(Picture("gaps.txt gaps-labels.txt").key()), ["none (5)"])


@check
def many_classes_all_have_a_key():
    np.savetxt("grid.txt", list(itertools.product(range(20), range(20))))
    np.savetxt("even.txt", np.arange(400) // 10, fmt="%d")
    picture = Picture("grid.txt even.txt --sample 300")
    equal(picture.title, "grid.txt: 300 of 400 points in 40 clusters")
    equal(list(picture.key())[0], "0, 9 and 3 more (50)")
    equal(len(picture.axes.texts), 40)
    np.savetxt("uneven.txt", [*range(100), *[100] * 299, 0], fmt="%d")
    picture = Picture("grid.txt --colour uneven.txt")
    same(picture.colour_at(19, 18), picture.key()["100 (299)"])
    same(picture.colour_at(2, 5), picture.key()["92 others (92)"])


@check
def distances_between_scans_lie_along_a_colour_bar():
    write("before.txt", "0 0 0|10 0 0|0 10 0|10 10 0")
    write("after.txt", "0 0 0|nan 0 0|10 0 0.25|0 10 0.5|10 10 1")
    shell("kdtree-query -q before.txt after.txt --skip-invalid --print distances > change.txt")
    picture = Picture("after.txt --colour change.txt")
    equal(picture.bar(), ("change.txt", 0, 1))
    for place, distance in [((0, 0), 0.0), ((10, 0), 0.25), ((10, 10), 1.0)]:
        same(picture.colour_at(*place), VIRIDIS(distance)[:3])
    equal(Picture("after.txt --colour 3").bar(), ("column 3", 0, 1))
    write("change.txt", "0.5|inf|1.5|2.5")
    picture = Picture("after.txt --colour change.txt")
    same(picture.colour_at(10, 0), picture.key()["no value"])


@check
def a_signed_change_is_centred_on_zero():
    write("signed.csv", "x,y,z,change|0,0,-1,-0.5|10,0,0.5,0|0,10,0,1.5|10,10,2,2")
    equal(Picture("signed.csv --colour change --view top").bar(), ("change", -2, 2))
    equal(Picture("signed.csv --colour z --view top").bar(), ("z", -1, 2))


@check
def names_and_classes_stay_text():
    write("cost$^$.csv", r"$\bad$,b's_$^$,kind|0,0,$\worse$|1,5,_hidden|2,1,_hidden")
    picture = Picture("cost$^$.csv --colour KIND")
    equal(picture.labels(), [r"$\bad$", "b's_$^$"])
    same(picture.colour_at(0, 0), picture.key()[r"$\worse$ (1)"])
    same(picture.colour_at(1, 5), picture.key()["_hidden (2)"])
    write("words.txt", "red oak|ash|ash")
    equal(list(Picture("cost$^$.csv --colour words.txt").key()), ["ash (2)", "red oak (1)"])


@check
def a_table_in_mixed_units_is_standardised_and_coloured_by_its_labels():
    noise = np.random.default_rng(1).normal(size=(200, 4))
    label = np.arange(200) % 2
    table = noise + 8 * np.outer(label, [0, 1, 1, 1])
    write_table("alike.csv", "a,b,c,d", table)
    assert Picture("alike.csv").labels()[0].startswith("component 1")
    assert Picture("alike.csv --standardize").labels()[0].startswith("standardised component 1")

    table[:, 0] *= 1000
    write_table("mixed.csv", "mass,b,c,d,label", np.column_stack([table, label]))
    picture = Picture("mixed.csv")
    variances = np.linalg.eigvalsh(np.corrcoef(table.T))[::-1] / 4
    equal(picture.labels(), [f"standardised component {n + 1} ({variances[n]:.0%})" for n in (0, 1)])
    equal(list(picture.key()), ["0 (100)", "1 (100)", "centre"])
    picture = Picture("mixed.csv -c mass,b")
    equal(picture.labels(), ["mass", "b"])
    assert picture.stretch() > 100
    equal(Picture("mixed.csv -c b").labels(), ["b", "row"])


@check
def a_flat_survey_is_seen_from_above_at_equal_scales():
    table = np.random.default_rng(2).uniform(size=(300, 3)) * [900, 400, 20] + [2045000, 1267000, 100]
    write_table("survey.csv", "x,y,z,classification", np.column_stack([table, np.where(np.arange(300) < 100, 2, 6)]))
    shell("points-convert -q survey.csv --keep classification -o survey.las")
    picture = Picture("survey.las")
    equal([*picture.labels(), picture.bar()[0]], ["x", "y", "z"])
    same(picture.stretch(), 1)
    picture = Picture("survey.las --view side --colour classification")
    equal(picture.labels(), ["x", "z"])
    same(picture.stretch(), 1)
    equal(list(picture.key()), ["2 ground (100)", "6 building (200)"])
    equal(Picture("survey.las --view 3d").axes.name, "3d")


@check
def arrows_point_along_the_velocities_in_the_colours_of_the_key():
    write("four.csv", "x,y,vx,vy|0,0,2,0|9,0,0,1|9,9,-1,0|0,9,0,-3|5,5,0,0")
    picture = Picture("four.csv")
    arrows = picture.axes.collections[-1]
    shafts = np.array([line[1] - line[0] for line in arrows.get_segments()])
    same(shafts / abs(shafts).max(), [[1, 0], [0, 1], [-1, 0], [0, -1]])
    (rose,) = picture.axes.child_axes[0].collections
    same(arrows.get_colors(), rose.get_colors()[::3])
    equal(len(np.unique(arrows.get_colors(), axis=0)), 4)
    same(picture.colour_at(5, 5), picture.key()["at rest"])


@check
def final_states_and_frames_are_flocks_and_other_tables_are_not():
    shell("boids-sim -n 60 --extent 10 > final.txt && boids-sim -n 60 --dims 2 --steps 3 -o slow.npy")
    equal(Picture("final.txt").title, "final.txt: 60 boids")
    equal(Picture("slow.npy").title, "slow.npy: 60 boids")
    equal(Picture("final.txt --as points").title, "final.txt: 60 points")
    shell("points-gen mixture 60 --dims 6 > six.txt")
    equal(Picture("six.txt").title, "six.txt: 60 points")
    equal(Picture("six.txt --as flock").title, "six.txt: 60 boids")
    write("hydrogen.xyz", "2|hydrogen|H 0 0 0|H 0 0 1")
    equal(Picture("hydrogen.xyz").title, "hydrogen.xyz: 2 points")

    shell("boids-sim -n 60 --extent 10 --steps 20 --every 10 > frames")
    shell("boids-sim -n 60 --extent 10 --steps 20 --every 10 --dims 2 -o frames.xyz")
    picture = Picture("frames.xyz")
    equal([picture.title, picture.axes.name], ["frames.xyz: 60 boids, frame 2", "rectilinear"])
    equal(Picture("frames --frame 1").title, "frames: 60 boids, frame 1")
    Picture("frames", "flock.gif")
    equal(Image.open("flock.gif").n_frames, 3)


@check
def logs_and_sweeps_are_overlaid():
    shell("boids-sim -n 60 --extent 10 --steps 9 --noise 1 --log noisy.csv > /dev/null")
    picture = Picture("log.csv noisy.csv")
    (panel,) = [axes for axes in picture.figure.axes if axes.get_ylabel() == "polarisation"]
    for name, line in zip(["log.csv", "noisy.csv"], panel.lines, strict=True):
        same(line.get_xydata(), np.loadtxt(name, delimiter=",", skiprows=1, usecols=(0, 3)), 1e-6)
        equal(to_rgb(line.get_color()), picture.key()[name])
    shell("kmeans -q --sweep 2:5 chainlink.data > sweep.txt")
    panel = Picture("sweep.txt").figure.axes[1]
    equal(panel.get_ylabel(), "silhouette")
    same(panel.lines[0].get_xydata(), np.loadtxt("sweep.txt")[:, [0, 2]], 1e-6)


@check
def ensembles_show_a_mean_and_a_band():
    shell("boids-sim --model vicsek -n 40 --extent 2 --steps 20 --runs 3 --vary noise=0:5:4 > runs.csv")
    (panel,) = Picture("runs.csv").figure.axes
    equal((panel.get_xlabel(), panel.get_ylabel()), ("noise", "polarisation"))
    runs = np.loadtxt("runs.csv", delimiter=",", skiprows=1).reshape(4, 3, -1)
    same(panel.lines[0].get_xydata(), runs.mean(1)[:, [0, 2]], 1e-6)
    band = panel.collections[0].get_paths()[0].vertices
    same(np.ptp(band[band[:, 0] == 5, 1]), 2 * runs[-1, :, 2].std(), 1e-6)
    for name in "runs.csv", "runs.npy":
        shell(f"boids-sim --extent 9 --vary n=1,5,10 --measure nearest -o {name}")
        same(Picture(name).figure.axes[0].lines[0].get_xdata(), [1, 5, 10])


@check
def trees_show_their_splits_and_boxes():
    write("three.txt", "2 3|5 4|9 6")
    shell("kdtree-build three.txt -o three.kdt")
    picture = Picture("three.kdt")
    same(picture.colour_at(5, 5), picture.key()["level 0"])
    equal(list(Picture("tree").key()), ["level 0", "level 1", "level 2", "level 3", "point"])
    shell("kdtree-build chainlink.data -c 1,2 --split widest -o flat.kdt")
    equal(len(Picture("flat.kdt").axes.lines), 255)
    shell("kdtree-build chainlink.data --layout spatial --leaf 20 > spatial")
    corners = np.hstack([line.get_data_3d() for line in Picture("spatial").axes.lines])
    same(np.nanmax(corners, axis=1), np.loadtxt("chainlink.data", skiprows=1).max(axis=0), 1e-6)


@check
def options_on_reading_reach_the_tools():
    write("sites.csv", "site,1,2|weir,3,4|ford,5,6")
    equal(Picture("sites.csv --header").title, "sites.csv: 2 points")
    equal(Picture("sites.csv --no-header").title, "sites.csv: 3 points")


def main():
    warnings.simplefilter("error", RuntimeWarning)
    for function in CHECKS:
        verdict = Path(sys.argv[1]) / function.__name__.replace("_", " ")
        try:
            function()
            verdict.write_text("")
        except (Exception, SystemExit):
            verdict.write_text(traceback.format_exc(-3))


if __name__ == "__main__":
    main()
