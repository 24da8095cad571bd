#!/usr/bin/env bash
# Seeded searches with every option, on every device.
OMP_WAIT_POLICY=passive exec "${BUILD:-$(dirname "$0")/../build}/tests/unit/searches"
