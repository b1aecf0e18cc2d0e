# A step is sent only the functions that it needs. Each starts with `name() {` and ends with `}`, on lines of their own.

# Runs a probe if its output and its time still fit in the step. Output is indented, so it cannot pass for a heading.
take_probe() {
  local number=$1 bytes=$2 seconds=$3 text
  shift 3
  ((bytes + 16 <= room && SECONDS + seconds < deadline)) || ((number == 0)) || exit 0
  echo "#$number"
  IFS= read -r -N "$bytes" -t "$seconds" text < <(timeout -s KILL "$seconds.2" bash -c '"$@"' probe "$@" 2>&1 </dev/null)
  local ending=$?
  text=" ${text//$'\n'/$'\n' }"
  ((${#text} > bytes)) && ending=0
  printf '%s\n' "${text:0:bytes}"
  ((ending == 0)) && echo '#cut'
  ((ending > 128)) && echo '#late'
  ((room -= (${#text} > bytes ? bytes : ${#text}) + 16))
}

# What root gets by typing this, with whatever aliases, functions and PATH a login brings.
as_typed() {
  env -i HOME=/root USER=root LOGNAME=root TERM=dumb bash --noprofile --norc -ic \
    '{ . /etc/profile; . ~/.profile; cd; } >/dev/null 2>&1; eval "$1" 2>&1' bash "$1" 2>/dev/null
}

# Every process but the probes' own and those of the shell that they were typed in.
other_pids() {
  local stat fields own
  read -r stat </proc/$$/stat
  fields=(${stat##*) })
  own=${fields[3]}
  for stat in /proc/[0-9]*/stat; do
    read -r stat 2>/dev/null <"$stat" || continue
    fields=(${stat##*) })
    [ "${fields[3]}" = "$own" ] || echo "${stat%% *}"
  done
}

command_of() {
  local words
  mapfile -d '' words 2>/dev/null <"/proc/$1/cmdline"
  ((${#words[@]})) || read -r words 2>/dev/null <"/proc/$1/comm"
  words="${words[*]}"
  echo "${words:0:160}"
}

# The paths that packages own, with /bin, /sbin and /lib spelled as under /usr.
packaged_paths() {
  cat /var/lib/dpkg/info/*.list | grep -E "$1" | sed -E 's,^/(s?bin|lib)/,/usr/\1/,'
}

# Keeps the last of lines that differ only in their numbers, and counts them.
distinct_lines() {
  awk '{ key = $0; gsub(/[0-9]+/, "", key); count[key]++; last[key] = NR; line[NR] = $0; keys[NR] = key }
    END { for (n = 1; n <= NR; n++) if (last[keys[n]] == n) print substr(line[n], 1, 300) (count[keys[n]] > 1 ? "  (x" count[keys[n]] ")" : "") }'
}
