#!/usr/bin/env bash
# How the screen finds tight clumps. That needs no GPU.
exec "${BUILD:-$(dirname "$0")/../build}/tests/unit/clumps"
