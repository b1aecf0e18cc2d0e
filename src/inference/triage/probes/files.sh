# Files: which ones are local to this machine, and what is in them.

local_files() {
  find /etc /usr/bin /usr/sbin -xdev \( -path /etc/alternatives -o -path /etc/ssl/certs -o -path '/etc/rc?.d' \
    -o -path /etc/systemd -o -name supervise \) -prune -o ! -type d ! -lname '/etc/alternatives/*' -print |
    grep -vxFf <(packaged_paths '^/(etc|(usr/)?s?bin)/') | sort
}

site_files() {
  find /usr/local /opt /root /home /var/spool/cron /srv /var/www -maxdepth 5 \( -name .git -o -name __pycache__ \) -prune \
    -o ! -type d -printf '%h\t%p\n' 2>/dev/null | awk -F '\t' 'seen[$1]++ < 40 { print $2 }'
}

edited_config() {
  awk '/^ \/etc\// && $2 ~ /^[0-9a-f]+$/ { print $2 "  " $1 }' /var/lib/dpkg/status | md5sum -c --quiet 2>/dev/null |
    grep -vE '^/etc/(sv|runit)/' | sed 's/: FAILED$//; s/: FAILED open or read$/ (missing)/'
}

# A path's owner and mode, those of any unusual directory above it, and its content in the form that suits it.
show_path() {
  local path=$1 above=$1
  while above=${above%/*} && [ -n "$above" ]; do
    [ -e "$above" ] && stat -Lc '%A %a %U:%G %n' "$above"
  done | grep -v '^drwxr-xr-x 755 root:root '
  [ -L "$path" ] && echo "$path is a link to $(readlink "$path")"
  [ -e "$path" ] || { echo "$path does not exist"; return; }
  stat -Lc '%A %a %U:%G %n, %s bytes, modified %.16y' "$path"
  if [ -d "$path" ]; then
    echo "$(ls -A "$path" | wc -l) entries"
    ls -lAt --time-style=long-iso "$path" | sed -n 2,11p
  elif [ -f "$path" ] && [ -s "$path" ]; then
    show_content "$path"
  fi
}

# Evidence goes to a model's endpoint, so keys and password hashes stay behind.
show_content() {
  local start
  IFS= read -r -N 3000 start <"$1"
  if [[ $1 =~ (shadow-?|\.key|secret|htpasswd)$ || $start == *'PRIVATE KEY-----'* ]]; then
    echo '(a secret: not shown)'
  elif [[ $start == *'-----BEGIN CERTIFICATE-----'* ]]; then
    show_certificate "$1"
  elif ! grep -qI '' "$1"; then
    file -bL "$1"
    [[ $start == ?ELF* ]] || return 0
    readelf -d "$1" | grep -E 'NEEDED|PATH|SONAME' | tr -s ' '
    getcap "$1"
    readelf -p .rodata "$1" 2>/dev/null | sed -n 's/^ *\[ *[0-9a-f]*\]  //p' | grep -a '.\{5\}' | head -25
  elif [[ $1 =~ (^/var/log/|\.log$) ]]; then
    tail -n 400 "$1" | distinct_lines | tail -n 14
  elif [[ $1 =~ ^/(var|srv)/.*\.(csv|jsonl?|dat|db|txt)$ ]]; then
    head -n 8 "$1"
  elif ((${#start} < 1500)); then
    echo "${start//$'\r'/\\r}"
  else
    grep -vE '^\s*(#( |[^!]|$)|$)' "$1" | sed -E 's/\s+#.*//; s/\r/\\r/'
  fi
}

show_certificate() {
  echo "$(grep -c 'BEGIN CERTIFICATE' "$1") certificate(s)"
  openssl x509 -in "$1" -noout -subject -issuer -dates -serial -ext subjectAltName -checkend 0 2>&1
}

files_that_mention() {
  grep -rIlsw -F -e "$1" /etc /usr/local /opt /var/spool/cron --exclude-dir=alternatives --exclude-dir=certs \
    --exclude-dir=supervise --exclude='passwd*' --exclude='*shadow*' --exclude='group*' --exclude='sub?id*' | head -20
}

# Two files that should agree, such as a config and its approved or earlier copy.
differences() {
  diff -U0 "$1" "$2" | grep -v '^@@'
}

log_complaints() {
  local log
  find /var/log -type f -size +0 -ipath "*$1*" ! -name '*.gz' ! -name dpkg.log ! -path '/var/log/apt/*' -printf '%T@ %p\n' |
    sort -rn | head -12 | while read -r _ log; do
    tail -n 300 "$log" |
      grep -aiE 'error|fail|fatal|denied|refus|cannot|could not|unable|invalid|timed? ?out|locked|no space|too many|emerg|crit|expired|bad |in use|traceback' |
      distinct_lines | tail -n 3 | while IFS= read -r line; do echo "$log: $line"; done
  done
}
