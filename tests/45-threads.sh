#!/usr/bin/env bash
# The library on two threads at once, and with feeds.
OMP_WAIT_POLICY=passive exec "${BUILD:-$(dirname "$0")/../build}/tests/unit/threads"
