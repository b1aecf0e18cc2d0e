# Processes, storage, the network and accounts.

process_table() {
  ps -ww -o user:12,pid,ppid,stat,ni,pcpu,rss,etime,args --forest -p "$(other_pids | paste -sd,)" | cut -c 1-200 | head -50
}

odd_processes() {
  local pid stat fields line
  for pid in $(other_pids); do
    read -r stat 2>/dev/null <"/proc/$pid/stat" || continue
    fields=(${stat##*) })
    line="process $pid, $(command_of "$pid"),"
    case ${fields[0]} in T | t) echo "$line is stopped" ;; Z) echo "$line is a zombie of ${fields[1]}" ;; esac
    [[ ${fields[1]} == 1 && $line != *runsvdir* ]] && echo "$line runs outside any service"
  done | distinct_lines
}

file_locks() {
  local pid lock
  for pid in $(other_pids); do
    for lock in $(grep -ls '^lock:' /proc/"$pid"/fdinfo/*); do
      echo "$(readlink "${lock/fdinfo/fd}") is locked by process $pid: $(command_of "$pid")"
    done
  done | grep -v '/supervise/lock ' | sort -u
  grep -e '->' /proc/locks | sed 's/^/waiting: /'
}

# A name and a number on each line. Several of these, taken apart in time, show what moves.
gauges() {
  local pid stat fields name open service
  sleep "$1"
  read -r stat _ </proc/uptime
  printf 'clock\t%s\n' "$stat"
  for service in /etc/service/*/supervise/pid; do
    name=${service%/supervise/pid}
    [ -e "$service" ] && printf 'pid of service %s\t%s\n' "${name##*/}" "$(<"$service")"
  done
  ss -Htan | awk '{ state[$1]++ } $1 == "LISTEN" { print "connections waiting at " $4 "\t" $2 }
    END { for (name in state) print "TCP sockets in " name "\t" state[name] }'
  df --output=target,used,iused -x devtmpfs | awk 'NR > 1 && $1 != "/dev" { print "KB used on " $1 "\t" $2 "\ninodes used on " $1 "\t" $3 }'
  find /var/log -type f -mmin -5 -printf 'bytes in %p\t%s\n' | head -12
  printf 'processes\t%s\n' "$(other_pids | wc -l)"
  for pid in $(other_pids | head -40); do
    read -r stat 2>/dev/null <"/proc/$pid/stat" || continue
    fields=(${stat##*) })
    name=${stat#*(}
    name="${name%)*} ($pid)"
    [[ $name == runsv* || $pid == 1 ]] && continue
    open=(/proc/"$pid"/fd/*)
    printf '%s\t%s\n' "CPU ticks of $name" $((fields[11] + fields[12])) "files open in $name" ${#open[@]} \
      "threads of $name" "${fields[17]}" "MB resident in $name" $((fields[21] / 256))
  done
}

disk_use() {
  df -h --output=target,fstype,size,used,pcent,itotal,iused,ipcent | tr -s ' '
}

unusual_mounts() {
  awk '$5 !~ /^\/(dev(\/[a-z]+)?|proc|sys|run|tmp)?$/ || ($5 != "/sys" && $6 ~ /^ro/) { print $5, "is mounted", $6, "from", $4, $(NF - 2) }' /proc/self/mountinfo
}

deleted_but_open() {
  local link
  find /proc/[0-9]*/fd -lname '/* (deleted)' ! -lname '/memfd*' ! -lname '/dev/zero*' 2>/dev/null | head -10 | while read -r link; do
    echo "$(readlink "$link"), $(stat -Lc %s "$link") bytes, is held open by $(command_of "$(cut -d/ -f3 <<<"$link")")"
  done
}

largest_directories() {
  local places=(--exclude=/var/lib/{dpkg,apt,systemd,ucf,postgresql/*/*/{base,global}} --exclude=/var/cache/{man,debconf}
    /var /srv /opt /home /tmp /run /dev/shm /mnt)
  du -Sk "${places[@]}" 2>/dev/null | sort -rn | head -4 | sed 's/\t/ KB in /'
  du -S --inodes --exclude=/var/lib/postgresql "${places[@]}" 2>/dev/null | sort -rn | head -2 | sed 's/\t/ files in /'
}

# Seen from a mount namespace of its own, so nothing is unmounted for anyone else.
under_mount_points() {
  local point
  for point in $(awk '$5 !~ /^\/(dev|proc|sys|run$|tmp$|$)/ { print $5 }' /proc/self/mountinfo); do
    unshare -m sh -c 'umount -l "$1" && find "$1" -type f -printf "%p, %s bytes, lies under the mount on $1\n" | head -4' sh "$point"
  done
}

addresses_and_routes() {
  ip -br address | tr -s ' '
  ip route show table all | grep -vE '^(local|broadcast|multicast|fe80)'
  ip rule | grep -vE 'lookup (local|main|default)$' | sed 's/^/rule /'
  ip neighbour show nud permanent
  ip -o link | awk '{ print $2, $4, $5 }'
  tc qdisc 2>/dev/null | grep -v noqueue
}

firewall_rules() {
  nft list ruleset
}

listening_sockets() {
  ss -Hltunxp | tr -s ' '
}

kernel_settings() {
  cd /proc/sys/net && grep -s '' core/somaxconn ipv4/{ip_local_port_range,ip_local_reserved_ports,ip_unprivileged_port_start,ip_forward,icmp_echo_ignore_all,tcp_max_syn_backlog,tcp_tw_reuse} ipv6/conf/all/disable_ipv6
}

resolve_name() {
  echo "getent: $(timeout 2 getent hosts "$1" || echo 'no answer')"
  echo "DNS: $(dig +time=1 +tries=1 +noall +comments +answer "$1" | grep -E 'status|IN|refused|timed' | tr -s '\t\n' ' ')"
}

# The options that root's own curl would add are left out, and then put back.
fetch_url() {
  local options='-sS -i -m 2 --max-filesize 1000000'
  local plain typed
  plain=$(curl -q $options --noproxy '*' "$1" 2>&1 | head -c 600)
  typed=$(as_typed "curl $options ${1@Q}" | head -c 600)
  echo "$plain"
  [ "${plain%%[$'\n'(]*}" = "${typed%%[$'\n'(]*}" ] || printf 'But as root types it:\n%s\n' "$typed"
}

run_quoted_command() {
  as_typed "$1"$'\necho "exit status $?"' | tail -n 20
}

site_accounts() {
  awk -F: '$3 >= 100 && $3 < 65000 { print $1 }' /etc/passwd
}

account_trouble() {
  ls /etc/nologin /run/nologin 2>/dev/null
  pwck -rq 2>&1
  visudo -cq 2>&1
  awk -F: -v today=$(($(date +%s) / 86400)) '$8 != "" && $8 <= today { print "the account " $1 " has expired (/etc/shadow)" }
    $3 == "0" || ($5 != "" && $3 != "" && $3 + $5 < today) { print "the password of " $1 " has expired (/etc/shadow)" }' /etc/shadow
  awk -F: 'seen[$3]++ { print $1 " shares uid " $3 " with another account (/etc/passwd)" }' /etc/passwd
  grep -HsvE '^\s*(#|$)' /etc/security/{limits,access}.conf /etc/security/limits.d/*
}

show_account() {
  local home
  getent passwd "$1"
  id "$1"
  passwd -S "$1"
  chage -l "$1" | grep expires | grep -v warning | tr -s '\t' ' '
  sudo -n -l -U "$1" 2>&1 | tail -n 4
  su - "$1" -s /bin/bash -c 'echo "PATH=$PATH umask $(umask)"; ulimit -a | grep -E "open files|processes|virtual|file size|data seg|cpu time|stack" | grep -v core | tr -s " "'
  home=$(getent passwd "$1" | cut -d: -f6)
  ls -d "$home"/.[!.]* "$home"/.ssh/* "/var/spool/cron/crontabs/$1" 2>/dev/null
}

scheduled_jobs() {
  pgrep -x cron >/dev/null || echo 'cron is not running'
  find /etc/cron.* /etc/crontab /var/spool/cron/crontabs -type f ! -name .placeholder \( -perm /022 -o -name '*.*' -o -path '/etc/*' ! -user root \) \
    -printf '%p may be ignored for its name, mode or owner: %m %u\n'
  grep -HsE '^\s*[0-9*@]' /etc/cron.d/* /var/spool/cron/crontabs/*
}

rotation_trouble() {
  logrotate -d /etc/logrotate.conf 2>&1 | grep -iE 'error|ignoring|skipping'
}

certificate_dates() {
  local path
  echo "It is $(date -u '+%F %T') UTC"
  grep -rlsI -e '-----BEGIN CERTIFICATE-----' /etc /opt /srv /usr/local /var/lib --exclude=ca-certificates.crt \
    --exclude-dir={dpkg,apt,postgresql} | head -12 | while read -r path; do
    echo "$path: $(openssl x509 -in "$path" -noout -subject -enddate -checkend 0 2>&1 | paste -sd ' ')"
  done
}

boot_messages() {
  cat /run/boot.log 2>/dev/null
}

# Paths that every program takes for granted.
system_modes() {
  local rule
  for rule in /tmp:drwxrwxrwt /var/tmp:drwxrwxrwt /dev/shm:drwxrwxrwt /dev/{null,zero,urandom}:crw-rw-rw- /{,etc,usr,var,var/lib,var/log,run,home,opt,srv}:drwxr-xr-x \
    /etc/{passwd,group,hosts,resolv.conf,nsswitch.conf,ld.so.cache}:-rw-r--r-- /usr/bin/{su,sudo,passwd}:-rwsr-xr-x /usr/bin/crontab:-rwxr-sr-x; do
    stat -Lc "%n %A %U ${rule#*:}" "${rule%:*}"
  done | awk 'NF != 4 { print; next } $2 != $4 || $3 != "root" { print $1 " is " $2 " and owned by " $3 ", and should be " $4 " and root" }'
  find /usr/bin /usr/sbin -type f ! -perm -o+x -printf '%p cannot be run by everyone: mode %m\n'
}
