#!/usr/bin/env bash
# The library as a C caller uses it.
OMP_WAIT_POLICY=passive exec "${BUILD:-$(dirname "$0")/../build}/tests/unit/library"
