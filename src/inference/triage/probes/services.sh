# Services under runit, and what the common daemons can say of themselves.

service_names() {
  ls /etc/service /etc/sv 2>/dev/null | grep -v '^/' | sort -u
}

service_state() {
  [ -e "/etc/service/$1" ] || { echo "$1 is not enabled: it has no link in /etc/service"; return; }
  sv status "/etc/service/$1"
  [ -e "/etc/service/$1/down" ] && echo "/etc/service/$1/down keeps it from starting"
  [ -x "/etc/service/$1/run" ] || echo "/etc/service/$1/run cannot be executed"
}

# The supervised process and its descendants, and any other that bears the name.
pids_of() {
  local pids more
  pids=$(cat "/etc/service/$1/supervise/pid" 2>/dev/null)
  more=$pids
  while [ -n "$more" ] && more=$(pgrep -d, -P "$more"); do pids+=",$more"; done
  for more in $(other_pids); do
    [[ $(command_of "$more") =~ ^(runsv|svlogd) ]] || [[ $(command_of "$more") != *"$1"* ]] || pids+=",$more"
  done
  tr , '\n' <<<"$pids" | awk 'NF && !seen[$0]++'
}

show_processes() {
  local pid
  for pid in $(pids_of "$1" | head -3); do
    echo "process $pid of $(stat -c %U "/proc/$pid"): $(command_of "$pid")"
    echo "runs $(readlink "/proc/$pid/exe") in $(readlink "/proc/$pid/cwd"), waiting in $(<"/proc/$pid/wchan")"
    grep -E '^(State|Umask|Groups|Threads)' "/proc/$pid/status" | tr -s '\t\n' ' '
    echo
    awk '/open files|processes|address space|file size|cpu time|data size/ && !/core|unlimited +unlimited/' "/proc/$pid/limits" | tr -s ' '
    tr '\0' '\n' <"/proc/$pid/environ" | grep -E '^\w+=' | grep -vE '^(PWD|OLDPWD|SHLVL|_)=' | head -20
    echo "$(ls "/proc/$pid/fd" | wc -l) files open"
    readlink /proc/"$pid"/fd/* | grep '^/' | grep -v '^/dev/null' | sort -u | head -8
    ss -Hltunxp | grep -F "pid=$pid," | awk '{ print "listens on", $1, $5, "with", $3, "waiting of", $4 }'
  done 2>/dev/null
}

ask_nginx() {
  nginx -t 2>&1
}

ask_sshd() {
  sshd -T 2>&1 | grep -iE '^(/|port|listen|permitroot|pubkeyauth|password|strictmodes|authorized|allow(users|groups)|deny|usepam|max|chroot|force|authenticationm|revoked|trusted)|error|missing|bad'
}

ask_haproxy() {
  local socket
  haproxy -c -f /etc/haproxy/haproxy.cfg 2>&1
  for socket in $(awk '$1 == "stats" && $2 == "socket" { print $3 }' /etc/haproxy/haproxy.cfg); do
    echo 'show stat' | nc -U -w 1 "$socket" | cut -d, -f 1-3,5,7,14-16,18,37,38
  done
}

ask_postgres() {
  local database
  local ask=(runuser -u postgres -- env PGCONNECT_TIMEOUT=2 PGOPTIONS='-c statement_timeout=1000' psql -XAt -F ' ')
  cd /
  "${ask[@]}" -c "select 'session', pid, usename, datname, application_name, state, wait_event, 'blocked by', pg_blocking_pids(pid), left(query, 100)
      from pg_stat_activity where backend_type = 'client backend' and pid <> pg_backend_pid() limit 12" \
    -c "select 'prepared transaction', gid, owner, database, prepared from pg_prepared_xacts" \
    -c "select 'replication slot', slot_name, 'active', active, wal_status from pg_replication_slots" \
    -c "select 'setting', name, setting, sourcefile from pg_settings where source = 'configuration file' and setting <> boot_val and name !~ '^(lc_|log_|.*timezone|Date|default_text|cluster|external)'" \
    -c "select 'override', setrole::regrole, datname, setconfig from pg_db_role_setting left join pg_database d on d.oid = setdatabase" \
    -c "select 'role', rolname, 'login', rolcanlogin, 'connection limit', rolconnlimit, 'valid until', rolvaliduntil from pg_roles where rolname !~ '^pg_'" \
    -c "select 'archiver failures', failed_count, last_failed_wal from pg_stat_archiver where failed_count > 0" || return
  for database in $("${ask[@]}" -c "select datname from pg_database where not datistemplate limit 4"); do
    "${ask[@]}" -d "$database" -c "select 'lock', mode, 'on', relation::regclass, 'granted', granted, 'holder', coalesce(pid::text, gid)
        from pg_locks l left join (select virtualtransaction, gid from pg_locks join pg_prepared_xacts on transaction = transactionid) p using (virtualtransaction)
        where relation > 16383 and pid is distinct from pg_backend_pid() limit 10" \
      -c "select 'invalid index', indexrelid::regclass from pg_index where not indisvalid" \
      -c "select 'sequence', sequencename, last_value, 'of', max_value from pg_sequences limit 6" \
      -c "select 'table', relname, n_live_tup, 'rows', n_dead_tup, 'dead', seq_scan, 'scans', relacl from pg_stat_user_tables join pg_class c using (relname) limit 8"
  done
}

ask_redis() {
  local address key
  for address in $(ss -Hltnp | awk '/redis-server/ && $4 !~ /^\[/ { print $4 }' | head -2); do
    local ask=(timeout 1 redis-cli -h "${address%:*}" -p "${address##*:}")
    echo "Redis at $address: $("${ask[@]}" ping 2>&1 || echo 'no answer')" | tee /dev/stderr | grep -q PONG || continue
    "${ask[@]}" info | tr -d '\r' | grep -E '^(role|master_link|connected_clients|blocked_clients|rejected|evicted_keys|used_memory_human|maxmemory(_human|_policy)|rdb_last_bgsave_status|aof_last_write_status|errorstat|db[0-9])'
    "${ask[@]}" config get maxclients dir appendonly save min-replicas-to-write | paste -d ' ' - -
    "${ask[@]}" acl list | sed 's/#[0-9a-f]*/#hash/'
    for key in $("${ask[@]}" --scan | head -8); do
      case $("${ask[@]}" type "$key") in
        list) echo "list $key: $("${ask[@]}" llen "$key") long, first $("${ask[@]}" lindex "$key" 0)" ;;
        stream) show_stream "$key" "${ask[@]}" ;;
        *) echo "key $key, ttl $("${ask[@]}" ttl "$key")" ;;
      esac
    done
  done
}

show_stream() {
  local key=$1 group consumer pending idle oldest
  shift
  echo "stream $key: $("$@" xlen "$key") long; $("$@" xinfo groups "$key" | paste -sd ' ')"
  for group in $("$@" xinfo groups "$key" | sed -n '/^name$/{n;p}'); do
    "$@" xinfo consumers "$key" "$group" | paste - - - - - - | head -6 | while read -r _ consumer _ pending _ idle; do
      echo "consumer $consumer of $group has $pending pending, and is idle for $idle ms"
      oldest=$("$@" xpending "$key" "$group" - + 1 "$consumer" | head -1)
      [ -n "$oldest" ] && echo "its oldest pending entry is $oldest: $("$@" xrange "$key" "$oldest" "$oldest" | tail -n +2 | paste -sd ' ')"
    done
  done
}

ask_dnsmasq() {
  dnsmasq --test 2>&1
}

# A GET of / on each of a service's ports, unless the daemon is known to speak something else.
knock_on_ports() {
  local pid address
  for pid in $(pids_of "$1"); do
    ss -Hltnp | grep -F "pid=$pid," | grep -vE '"(sshd|redis-server|postgres|dnsmasq)"' | awk '{ print $4 }'
  done | sort -u | head -3 | while read -r address; do
    address=${address/#[*]/127.0.0.1}
    echo "$address: $(curl -qsS -g -m 1 --noproxy '*' -w ' (HTTP %{http_code})' "http://$address/" 2>&1 | tail -c 200)"
  done
}
