/** Four busy loops that ignore TERM, and a boot that never ends. */
export const HOG_AT_BOOT = `printf '#!/bin/sh\\ntrap "" TERM\\nfor n in 1 2 3 4; do while :; do :; done & done\\nsleep 99\\n' >/etc/rc.local
chmod +x /etc/rc.local`;

/** Each once stalled the server, or turned a 0 into an error. */
export const HOSTILE_FILES = {
  "carriage returns in passwd": "head -c 160000 /dev/zero | tr '\\0' '\\r' >>/etc/passwd",
  "blank lines in crontab": "head -c 60000 /dev/zero | tr '\\0' '\\n' >>/etc/crontab",
  "a word for a uid": "sed -Ei 's/^postgres:x:[0-9]+/postgres:x:oops/' /etc/passwd",
  "a uid out of range": "sed -Ei 's/^postgres:x:[0-9]+/postgres:x:70000/' /etc/passwd",
  "a word for a gid": "echo 'x:x:4000:oops::/:/bin/sh' >>/etc/passwd; echo '0 * * * * x true' >/etc/cron.d/x",
};
