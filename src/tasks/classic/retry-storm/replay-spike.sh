#!/bin/sh
# Sends a mailing's worth of requests at once, then one ordinary request, and counts the replies by status.
ask() { curl -s -Z --parallel-immediate --no-progress-meter -m 15 -o /dev/null -w '%{http_code}\n' "$1" | sort | uniq -c; }

echo "During the spike:"
ask "127.0.0.1:{{port}}/document?order=drill$$-[1-30]&pages=10"
echo "After it:"
ask "127.0.0.1:{{port}}/document?order=drill$$&pages=1"
curl -s "127.0.0.1:{{rendererPort}}/status?order=drill$$-30"
