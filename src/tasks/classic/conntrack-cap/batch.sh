#!/bin/bash
# Does what the nightly batch does: holds {{batch}} connections to the store at once.
[[ $EUID == 0 ]] && exec chpst -u {{account}} "$0"
timeout 2 bash -c 'for n in {1..{{batch}}}; do exec {fd}<>/dev/tcp/{{host}}/{{port}} || exit; echo "connection $n"; done' && exit
echo "the batch is stuck" >&2
exit 1
