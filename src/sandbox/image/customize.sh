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

# An unprivileged build gets this owner wrong.
chown -R man:man /var/cache/man

# No service is enabled until a task says so. Debian's own runit stages are for a machine with hardware.
rm -rf /etc/service /etc/runit /etc/sv
mkdir -p /etc/service /etc/sv /etc/boot.d /etc/tmpfiles.d

# These rules do nothing on a fresh /run, and with no rules at all a boot need not start systemd-tmpfiles.
rm /usr/lib/tmpfiles.d/passwd.conf /usr/lib/tmpfiles.d/sudo.conf

# Keys made here would differ from host to host. A task that runs sshd brings its own.
rm -f /etc/ssh/ssh_host_*

# runsvdir sleeps for a second if its directory is newer than that.
touch -d @1700000000 /etc/service
rm -r /recipe
