#!/usr/bin/env bash
# Installing the Python package with pip, outside the checkout. It is built for the CPU, and unoptimised, to be quick.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"
if is_sanitized; then
    skip 'installing with pip' 'it builds afresh, so a sanitized build has nothing to add'
    done_testing
    exit
fi

unset MAKEFLAGS MFLAGS MAKELEVEL BUILD BIN MPI PYTHONPATH POINTKIT_LIBRARY
export NVCC='' CFLAGS=-O0
PATH=${PATH#*:} # without the checkout's tools
NEEDED='pip, numpy, setuptools.command.bdist_wheel'
make -s -C "$ROOT" dist BUILD="$SANDBOX"
tar xf pointkit-*.tar.gz --one-top-level=source --strip-components=1

pip() { "$PYTHON" -m pip --quiet --no-cache-dir "$1" --no-index --no-deps --no-build-isolation "${@:2}"; }

# works FOLDER: what was installed there searches and clusters, from Python and by its commands.
works() {
    PYTHONPATH=$1 "$PYTHON" -c 'import pointkit
points = [[0, 0], [1, 0], [9, 8]]
print(pointkit.KDTree(points).query([9, 9]), pointkit.KMeans(2).fit_predict(points))' > printed
    equal '(1.0, 2) [0 0 1]' "$(cat printed)"
    equal 4 "$("$1/bin/kmeans" 4 < "$ROOT/data/chainlink.data" | sort -u | wc -l)"
}

from_a_wheel_of_the_archive() {
    pip wheel pointkit-*.tar.gz
    pip install --target from-wheel pointkit-*-py3-none-linux_*.whl
    works from-wheel
    test -e from-wheel/pointkit/py.typed
}
with_python 'a wheel of the archive' "$NEEDED" from_a_wheel_of_the_archive

draws() {
    PYTHONPATH=from-wheel from-wheel/bin/pointkit-visualize "$ROOT/data/hepta.data" -o picture.png
    test -s picture.png
}
with_python 'its pointkit-visualize' "$NEEDED, matplotlib" draws

# pip clones the repository, and then does what `pip install .` does.
from_a_git_url() {
    git -C source init -q
    git -C source add .
    git -C source -c user.name=test -c user.email=test@example.org commit -qm 'All of it'
    pip install --target from-git "git+file://$SANDBOX/source"
    rm -rf source
    works from-git
}
with_python 'a git URL' "$NEEDED" from_a_git_url

done_testing
