#!/bin/sh
# The classic image's steps. They take the packages and customize.sh from beside $0, which is here.
. "$(dirname "$0")/../image/build.sh"
