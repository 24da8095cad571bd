#!/usr/bin/env bash
# The paths of k-means against each other, on seeded awkward cases.
OMP_WAIT_POLICY=passive exec "${BUILD:-$(dirname "$0")/../build}/tests/unit/kmeans_agreement"
