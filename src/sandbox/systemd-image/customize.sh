#!/bin/sh
# Runs inside a plain Debian tree, with this folder at /recipe, and turns the tree into the image of systemd machines.
set -eu
units=/lib/systemd/system
install -m 755 /recipe/files/submit /usr/bin/submit

# Debian's waits up to 90 s for the agent's shell, whose end it never hears of, since its parent is outside.
dpkg-divert --quiet --local --rename /lib/systemd/systemd-shutdown
install -m 755 /recipe/files/systemd-shutdown /lib/systemd/systemd-shutdown

# These came from the builder. A machine gets its own.
rm -f /etc/hostname /etc/resolv.conf /etc/machine-id /var/lib/dbus/machine-id
echo 'nameserver 127.0.0.1' >/etc/resolv.conf
printf '127.0.0.1\tlocalhost\n::1\tlocalhost\n' >/etc/hosts
echo 5f3a0c1e9b7d4e2a8c6b1d0f7e9a3c54 >/etc/machine-id
ln -s /etc/machine-id /var/lib/dbus/machine-id
rm -f /etc/ssh/ssh_host_* /etc/ssl/*/ssl-cert-snakeoil.* /etc/unbound/unbound_*.key /etc/unbound/unbound_*.pem
chmod u+s /usr/bin/ping

# A small cluster, since a machine's disk is memory. Making a database at every reset would copy 7 MB.
pg_dropcluster 15 main
pg_createcluster 15 main --locale C.UTF-8 -o shared_buffers=16MB -o max_connections=40 -o ssl=off -o jit=off \
  -o min_wal_size=4MB -o max_wal_size=16MB -- --wal-segsize=1 --no-sync
echo 'CREATE DATABASE app OID 16384 STRATEGY file_copy' | runuser -u postgres -- /usr/lib/postgresql/15/bin/postgres --single \
  -F -D /var/lib/postgresql/15/main -c config_file=/etc/postgresql/15/main/postgresql.conf postgres >/dev/null
test -d /var/lib/postgresql/15/main/base/16384

# An unprivileged build gets these owners wrong.
chown -R man:man /var/cache/man
chown -R postgres:postgres /var/lib/postgresql /etc/postgresql

# No service is enabled until a task says so.
rm -rf /etc/systemd/system/* /etc/rc?.d/S*
# It keeps those links in step with `systemctl disable`, and makes that fail where there are none.
dpkg-divert --quiet --local --rename /lib/systemd/systemd-sysv-install
ln -s /bin/true /lib/systemd/systemd-sysv-install
mkdir /etc/systemd/system/multi-user.target.wants
ln -s $units/networking.service /etc/systemd/system/multi-user.target.wants/
ln -s $units/multi-user.target /etc/systemd/system/default.target

# A boot starts nothing that is for hardware, a console or a first start. D-Bus and logind start when they are called.
find $units/*.wants/ -type l \
  ! -name systemd-journald.service ! -name systemd-journald.socket ! -name systemd-journald-dev-log.socket \
  ! -name systemd-journal-flush.service ! -name systemd-tmpfiles-setup.service ! -name systemd-sysctl.service \
  ! -name dbus.socket -delete
# Logins are never held back, so nothing has to let them in. The other rules are for what a machine lacks.
for rules in systemd-nologin systemd-network systemd-pstore provision journal-nocow x11; do rm /usr/lib/tmpfiles.d/$rules.conf; done
mkdir -p /etc/systemd/system-generators
for generator in /lib/systemd/system-generators/*; do
  case ${generator##*/} in
    systemd-fstab-generator | systemd-rc-local-generator) ;;
    *) ln -s /dev/null "/etc/systemd/system-generators/${generator##*/}" ;;
  esac
done
for unit in systemd-remount-fs.service systemd-journald-audit.socket ifupdown-pre.service; do
  ln -s /dev/null /etc/systemd/system/$unit
done
# Each is a fork for every interface, to set up a resolver that is not there.
rm -f /etc/network/if-*.d/resolved

drop_in() {
  mkdir -p "$units/$1.d"
  printf '%b\n' "$2" >>"$units/$1.d/container.conf"
}
# New user namespaces are refused.
for unit in $(grep -l '^PrivateUsers=' $units/*.service); do drop_in "${unit##*/}" '[Service]\nPrivateUsers=no'; done
# There are no credentials to hand on, and each would cost a mount.
for unit in systemd-sysctl systemd-tmpfiles-setup; do drop_in $unit.service '[Service]\nLoadCredential='; done
# Its watchdog would wake an idle machine, and end journald on one that is kept from the CPU.
drop_in systemd-journald.service '[Service]\nWatchdogSec=0'
# Every episode boots twice. Compiling these filters, and each further process, costs about as much as a daemon's start.
unfiltered='SystemCallFilter=\nSystemCallArchitectures=\nRestrictAddressFamilies=\nRestrictNamespaces=no\nRestrictRealtime=no'
unfiltered="$unfiltered\nRestrictSUIDSGID=no\nLockPersonality=no\nMemoryDenyWriteExecute=no\nProtectClock=no"
for unit in systemd-journald prometheus redis-server redis-sentinel; do drop_in $unit.service "[Service]\n$unfiltered"; done
drop_in ssh.service '[Service]\nExecStartPre='
drop_in php8.2-fpm.service '[Service]\nExecStartPost=\nExecStopPost='
for module in calendar exif ffi fileinfo ftp gettext phar readline shmop sysvmsg sysvsem sysvshm; do
  rm /etc/php/8.2/fpm/conf.d/20-$module.ini
done

# The journal reserves a whole file at once.
mkdir -p /var/log/journal /usr/lib/systemd/journald.conf.d
printf '[Journal]\nSystemMaxUse=8M\nSystemMaxFileSize=512K\nRuntimeMaxUse=4M\nRuntimeMaxFileSize=512K\nSplitMode=none\nAudit=\nReadKMsg=no\n' \
  >/usr/lib/systemd/journald.conf.d/container.conf
rm -r /recipe
