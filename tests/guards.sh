#!/usr/bin/env bash
# Removes each guard of a promise in turn, in a copy of the sources, and checks that its test then
# fails. The guests must have been built. `--only table` just checks that the table is current.
source "$(dirname "$0")/setup.sh"
set_up_python
HOST_PACKAGES=$(host_packages) exec "$tools/python/bin/python" tests/guards/guards.py "$@"
