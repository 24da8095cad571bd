#!/usr/bin/env bash
# Trees of a caller's own structs.
OMP_WAIT_POLICY=passive exec "${BUILD:-$(dirname "$0")/../build}/tests/unit/own_structs"
