#!/bin/bash
# Makes this host's managed files what the repository says, and runs the handlers of those that changed.
set -euo pipefail
shopt -s globstar dotglob nullglob
state=/var/lib/converge

if [ -e $state/paused ]; then
  echo "paused: $(<$state/paused)"
  exit
fi
exec 9>/run/converge.lock
flock 9
work=$(mktemp -d -p /run)
trap 'rm -rf "$work"' EXIT
cd "$work"
git archive --remote={{remote}} main | tar -x

declare -A sources
while read -r host roles; do
  [ "$host" = "$HOSTNAME" ] || continue
  for folder in $(printf 'roles/%s ' $roles) "hosts/$host"; do
    for source in "$folder"/**; do
      [ ! -f "$source" ] || sources[${source#"$folder"}]=$source
    done
  done
done <inventory
[[ -v sources[/etc/motd] ]] || { echo "$HOSTNAME is not in the inventory" >&2; exit 1; }

changed=()
for path in "${!sources[@]}"; do
  [[ -f $path && $(<"$path") == "$(<"${sources[$path]}")" ]] && continue
  mkdir -p "${path%/*}"
  cat "${sources[$path]}" >"$path"
  [ ! -x "${sources[$path]}" ] || chmod +x "$path"
  echo "updated $path"
  changed+=("$path")
done
while read -r path; do
  [[ -v sources[$path] ]] && continue
  rm -f "$path"
  echo "removed $path"
  changed+=("$path")
done <$state/files
((${#changed[@]})) || exit 0
printf '%s\n' "${!sources[@]}" | LC_ALL=C sort >$state/files

[[ ${changed[*]} != */etc/systemd/* ]] || systemctl daemon-reload
declare -A done
while read -r pattern command; do
  for path in "${changed[@]}"; do
    [[ $path == $pattern && ! -v done[$command] ]] || continue
    done[$command]=1
    sh -c "$command" </dev/null 9>&- || echo "failed: $command" >&2
  done
done <handlers
