#!/usr/bin/env bash
# Sums of distances and the starts of lists, by every path, on every device.
OMP_WAIT_POLICY=passive exec "${BUILD:-$(dirname "$0")/../build}/tests/unit/sums"
