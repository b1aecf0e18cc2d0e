#!/bin/sh
# Runs inside a plain Debian tree, with this folder at /recipe, and turns the tree into the image.
set -eu

# Modes are set here because a checkout or a package does not keep them reliably.
for script in etc/rc.boot usr/sbin/reboot usr/bin/submit; do install -m 755 "/recipe/files/$script" "/$script"; done
for file in etc/profile root/.profile; do install -m 644 "/recipe/files/$file" "/$file"; done
ln -s reboot /usr/sbin/shutdown

# These came from the builder.
rm -f /etc/hostname /etc/resolv.conf
echo localhost >/etc/hostname
echo 'nameserver 127.0.0.1' >/etc/resolv.conf
printf '127.0.0.1\tlocalhost\n::1\tlocalhost\n' >/etc/hosts

# Whether ping got a file capability depends on who builds, and an unprivileged build cannot keep one.
chmod u+s /usr/bin/ping

# A machine's disk is memory, and Debian's own cluster would copy 16 MB of log into it at the first write.
pg_dropcluster 15 main
pg_createcluster 15 main --locale C.UTF-8 -o shared_buffers=8MB -o max_connections=20 -o fsync=off -o ssl=off \
  -o jit=off -o min_wal_size=2MB -o max_wal_size=4MB -o dynamic_shared_memory_type=sysv -- --wal-segsize=1 --no-sync
# Without /dev/null, initdb fails and its callers do not.
test -s /var/lib/postgresql/15/main/PG_VERSION

# An unprivileged build gets these owners wrong.
chown -R man:man /var/cache/man
chown -R postgres:postgres /var/lib/postgresql /etc/postgresql

# No service is enabled until a task says so. Debian's own runit stages are for a machine with hardware.
rm -rf /etc/service /etc/runit /etc/sv
mkdir -p /etc/service /etc/sv /etc/boot.d /etc/tmpfiles.d
# Its trigger looks for those services, and would fail the installation of any package that has a program.
sed -i '\| runit/noawait$|d' /var/lib/dpkg/triggers/File
rm /var/lib/dpkg/info/runit.triggers

# A service's run script makes what it needs in /run, and with no rules at all a boot need not start systemd-tmpfiles.
rm /usr/lib/tmpfiles.d/*.conf

# Keys made here would differ from host to host. A task that runs sshd brings its own.
rm -f /etc/ssh/ssh_host_* /etc/ssl/*/ssl-cert-snakeoil.*

# runsvdir sleeps for a second if its directory is newer than that.
touch -d @1700000000 /etc/service
rm -r /recipe
