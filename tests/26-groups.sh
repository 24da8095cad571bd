#!/usr/bin/env bash
# Pairs, groups and catalogues, against independent references.
# shellcheck source=tests/harness.sh
. "$(dirname "$0")/harness.sh"

compare_jobs pairs groups catalogues clusters
with_python 'against SciPy and scikit-learn' 'scipy, sklearn' compare_job peers

done_testing
