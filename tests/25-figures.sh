#!/usr/bin/env bash
# Normals, interpolation and other metrics, against independent references.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"

compare_jobs shapes values metrics filters_on_the_globe
with_python 'two LAS surveys' laspy compare_job las_surveys

done_testing
