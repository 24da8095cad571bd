#!/usr/bin/env bash
# The Python package, from the checkout. Its tests are in tests/python/.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"
if is_sanitized; then
    skip 'the Python package' 'it cannot load a sanitized library'
    done_testing
    exit
fi

export PYTHONPATH=$ROOT/lib/python:$ROOT/tests/python POINTKIT_LIBRARY=$BUILD/libpointkit.so
unit_tests() {
    cd "$(mktemp -dp "$SANDBOX")" || return
    "$PYTHON" -B -W error::RuntimeWarning -m unittest --buffer --quiet "$1"
}

# on_devices_with MODULES TESTS
on_devices_with() {
    if "$PYTHON" -c "import $1" 2> /dev/null; then on_devices "$2" unit_tests "$2"; else skip "$2" "Python lacks $1"; fi
}
on_devices_with scipy test_kdtree
on_devices_with sklearn test_kmeans
on_devices_with numpy test_flocks_and_files
on_devices_with numpy test_binding

for peer in CuPy:cupy PyTorch:torch; do
    if has_gpu; then
        POINTKIT_DEVICE=auto with_python "${peer%:*}'s arrays" "${peer#*:}" unit_tests "test_gpu_arrays.${peer%:*}"
    else
        skip "${peer%:*}'s arrays" 'no GPU'
    fi
done

example_runs() {
    sed -n '/^```python/,/^```$/ { /^```/d; p }' "$ROOT/$1" > example.py
    ln -sf "$ROOT/data" .
    "$PYTHON" -B example.py > printed
    sed -n 's/^print(.*  # //p' example.py | diff - printed
    test -s printed
}
for page in README.md docs/python.md; do with_python "the examples in $page" numpy example_runs $page; done

done_testing
