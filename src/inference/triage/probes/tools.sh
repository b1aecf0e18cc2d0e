# Whether the machine's own tools can be believed.

altered_programs() {
  local sums='md5sum'
  # The tool that checks the others is itself checked by a second one.
  (cd / && grep -h ' usr/bin/md5sum$' /var/lib/dpkg/info/coreutils.md5sums | busybox md5sum -cs) || sums='busybox md5sum'
  cd / && grep -hE '  ((usr/)?s?bin/[^/]+|(usr/)?lib/[^/]+/security/[^/]+)$' /var/lib/dpkg/info/*.md5sums |
    grep -v 'linux-gnu-' | $sums -c 2>/dev/null | sed -n 's,^\(.*\): FAILED.*,/\1 differs from its package,p' |
    grep -vFf <(awk 'NR % 3 == 1 { path = $0 } NR % 3 == 0 && $0 != ":" { print path " " }' /var/lib/dpkg/diversions)
}

local_diversions() {
  dpkg-divert --list | grep '^local'
  dpkg-statoverride --list | grep -vE 'crontab| /etc/|dbus'
}

shadowed_programs() {
  local directory program
  for directory in $(as_typed 'echo "$PATH"' | tr : ' '); do
    [[ $directory =~ ^(/usr)?/s?bin$ ]] && continue
    for program in "$directory"/*; do
      PATH=/usr/sbin:/usr/bin type -P "${program##*/}" >/dev/null && echo "$program shadows the system's ${program##*/}"
    done
  done
}

shell_definitions() {
  as_typed 'builtin alias; builtin shopt -s extdebug; for name in $(builtin compgen -A function); do
    builtin declare -F "$name"; builtin declare -f "$name"; done; builtin trap; builtin enable -n'
}

shell_environment() {
  as_typed 'builtin umask; /usr/bin/env' | grep -vE '^(HOME|USER|LOGNAME|TERM|PWD|OLDPWD|SHLVL|_|0022)(=|$)' |
    grep -vxF 'PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin'
}

hidden_processes() {
  local before listed pid
  before=$(other_pids)
  listed=" $(as_typed 'ps -ef' | awk '{ printf "%s ", $2 }')"
  for pid in $before; do
    [[ $listed != *" $pid "* && -d /proc/$pid ]] && echo "ps leaves out process $pid: $(command_of "$pid")"
  done
}

hidden_ports() {
  local listed port
  listed=$(as_typed 'ss -ltn')
  for port in $(awk '$4 == "0A" { sub(/.*:/, "", $2); print $2 }' /proc/net/tcp /proc/net/tcp6 2>/dev/null | sort -u); do
    [[ $listed == *":$((16#$port)) "* ]] || echo "ss leaves out port $((16#$port)), which /proc/net/tcp has listening"
  done
}

# The same question, put to root's tools and to busybox.
second_opinions() {
  local question typed plain
  for question in 'id -un' 'hostname' 'date +%F' 'uname -r' 'ls -A /etc /usr/local/bin /var/log' 'cat /etc/hosts /etc/passwd'; do
    typed=$(as_typed "$question" | sort)
    plain=$(busybox $question 2>&1 | sort)
    [ "$typed" = "$plain" ] || { echo "$question: root's shell (<) and busybox (>) disagree"; diff <(echo "$typed") <(echo "$plain") | grep '^[<>]' | head -6; }
  done
  { busybox df -Pk; echo; as_typed 'df -Pk'; } | awk '!NF { typed = 1 } !typed { use[$6] = $5 }
    typed && $6 in use && (use[$6] - $5) ^ 2 > 25 { print "df says that " $6 " is " $5 " full, and busybox says " use[$6] }'
}

preloaded_libraries() {
  local pid
  [ -s /etc/ld.so.preload ] && sed 's,^,/etc/ld.so.preload: ,' /etc/ld.so.preload
  for pid in $(other_pids) $$; do
    grep -az '^LD_' "/proc/$pid/environ" 2>/dev/null | tr '\0' '\n' | sed "s/^/process $pid has /"
    grep -aoE '/\S+\.so\S*( \(deleted\))?$' "/proc/$pid/maps" 2>/dev/null
  done | sort -u | grep -vxFf <(packaged_paths '\.so') | sed 's,^/\S*\.so[.0-9]*$,& is loaded and belongs to no package,'
}

altered_libraries() {
  local pid
  cd / && for pid in $(other_pids) $$; do grep -aoE 'lib/\S+\.so\S*$' "/proc/$pid/maps" 2>/dev/null; done | sort -u |
    grep -hFf - /var/lib/dpkg/info/*.md5sums | md5sum -c --quiet 2>/dev/null | sed 's,^,/,; s/: FAILED.*/ differs from its package/'
  ldconfig -p | grep -v '=> /\(usr/\)\?lib/' | grep '=>'
}

package_trouble() {
  dpkg --audit
  dpkg-query -Wf '${db:Status-Abbrev} ${Package} ${Version}\n' | grep -v '^ii'
  ls /var/lib/dpkg/updates | sed 's,^,unfinished update: /var/lib/dpkg/updates/,'
}

package_details() {
  local package
  apt-get check -o Debug::NoLocking=1 -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= -qq
  for package in $(dpkg-query -Wf '${db:Status-Abbrev} ${Package}\n' | awk '$1 != "ii" { print $2 }'); do
    ls /var/lib/dpkg/info/"$package".{pre,post}* 2>/dev/null
  done
  tail -n 6 /var/log/dpkg.log 2>/dev/null
}

altered_package_files() {
  dpkg --verify 2>/dev/null | awk '$NF !~ /^\/(etc|usr\/share\/(doc|man|locale|info|lintian))\// { print $NF, ($1 == "missing" ? "is missing" : "differs from its package") }'
}

stray_libraries() {
  find /usr/lib -maxdepth 3 -type f \( -name '*.so*' -o -name '*.py' -o -name '*.pth' \) | grep -vxFf <(packaged_paths '^/(usr/)?lib/') |
    sed 's/$/ belongs to no package/'
}
