#!/bin/bash
# Connects as many devices as there are at the peak, all at the same time.
trap '' PIPE
for ((count = 0; count < {{peak}}; count++)); do
  name=${1:-test}-$count
  { exec {device}<>/dev/tcp/127.0.0.1/{{port}} && echo "$name" >&$device && read -ru $device reply; } 2>/dev/null
  [[ $reply == "welcome $name" ]] || break
done
echo "$count of {{peak}} connected"
((count == {{peak}}))
