#!/bin/sh
# Runs once at every boot: /run and /tmp are empty, and nothing else has started.
exec >/run/boot.log 2>&1 </dev/null

mkdir -m 1777 /run/lock

for rules in /etc/tmpfiles.d/*.conf /usr/local/lib/tmpfiles.d/*.conf /usr/lib/tmpfiles.d/*.conf; do
  [ -e "$rules" ] || continue
  systemd-tmpfiles --create --boot
  break
done

for settings in /etc/sysctl.d/*.conf; do
  [ -f "$settings" ] && sysctl --quiet --load "$settings"
done

for hook in /etc/boot.d/* /etc/rc.local; do
  [ -f "$hook" ] && [ -x "$hook" ] && "$hook"
done

runsvdir -P /etc/service &
