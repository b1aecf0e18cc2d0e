#!/bin/bash
# The grader's crowd. The product is locked, and stays so until nginx has had every request for a while.
port=$1 origin=$2 product=$3 size=$4
trap '' PIPE

send() { exec {fd}<>"/dev/tcp/127.0.0.1/$1" && printf '%s\r\nHost: localhost\r\n\r\n' "$2" >&$fd; }
# nginx takes connections in order, and refuses this one by itself.
catch_up() { send "$port" '?' && read -ru $fd; }

for ((n = 0; n < size; n++)); do
  send "$port" "GET /product/$product?currency=eur HTTP/1.0" || exit
  guests+=("$fd")
done
catch_up
sleep 0.2
catch_up
send "$origin" "GET /unlock/$product HTTP/1.0"
for guest in "${guests[@]}"; do
  read -rN 4096 -u "$guest" reply
  printf '%s\0' "$reply"
done
