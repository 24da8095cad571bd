#!/usr/bin/env bash
# The search in many dimensions on each device: its answers, and when it is chosen.
OMP_WAIT_POLICY=passive exec "${BUILD:-$(dirname "$0")/../build}/tests/unit/screen"
