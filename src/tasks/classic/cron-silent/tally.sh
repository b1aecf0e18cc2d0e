#!/bin/sh
# Sums the second column of a CSV file by its first.
awk -F, '{ sum[$1] += $2 } END { for (key in sum) print key "," sum[key] }' "$@" | sort
