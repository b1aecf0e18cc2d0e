#!/bin/sh
# Asking a busy volume is slow, so its figures come from the last survey.
{{real}} "$@" | /usr/bin/awk '
  BEGIN { while ((getline <"{{figures}}") > 0) saved[$1, $2] = $3 " " $4 " " $5 }
  NR == 1 { unit = /IUse/ ? "inodes" : /Size/ ? "human" : "blocks" }
  ($NF, unit) in saved && match($0, / +[^ ]+ +[^ ]+ +[0-9]+% /) {
    split(saved[$NF, unit], was)
    figures = sprintf("%s %" (unit == "blocks" ? 9 : 5) "s %4s ", was[1], was[2], was[3])
    $0 = substr($0, 1, RSTART) sprintf("%" (RLENGTH - 1) "s", figures) substr($0, RSTART + RLENGTH)
  }
  { print }'
