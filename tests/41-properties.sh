#!/usr/bin/env bash
# Seeded properties of the library on awkward points, on every device.
OMP_WAIT_POLICY=passive exec "${BUILD:-$(dirname "$0")/../build}/tests/unit/properties"
