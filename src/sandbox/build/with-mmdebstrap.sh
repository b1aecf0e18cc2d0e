#!/bin/sh
# Usage: with-mmdebstrap.sh COMMAND...
# Runs a recipe with an mmdebstrap that works on this host. Nothing here changes what is built, so it is kept out of the
# recipes, whose hashes name the images that stored runs were played on.
set -eu
umask 022

# apt reads the keys as another user, who may not be able to enter the checkout or the cache.
keys=$(mktemp -d /tmp/rootgym-keys.XXXXXX)
trap 'rm -rf "$keys" shim' EXIT
chmod 755 "$keys"

# Ubuntu 22.04's keyring is older than the keys that sign Debian 12, so those are brought along: debian-keys/ is from
# debian-archive-keyring 2023.3+deb12u2. The host's own stay, since they may be newer, or a mirror's. And if any of its
# Debian keys were missing, mmdebstrap would trust that keyring alone.
trusted=/etc/apt/trusted.gpg.d/
eval "$(apt-config shell trusted Dir::Etc::trustedparts/d)"
count=0
for key in "$(dirname "$0")"/debian-keys/*.asc "$trusted"*.asc "$trusted"*.gpg /usr/share/keyrings/debian-archive-keyring.gpg; do
  [ -s "$key" ] && [ -r "$key" ] || continue
  count=$((count + 1))
  case $key in
  # An old mmdebstrap fails on an armoured key.
  *.asc) tr -d '\r' <"$key" | grep -E '^[A-Za-z0-9+/]+=*$' | base64 -d ;;
  *) cat "$key" ;;
  esac >"$keys/$count.gpg" || rm "$keys/$count.gpg"
done

mkdir shim
cat >shim/mmdebstrap <<'END'
#!/bin/sh
PATH=${PATH#shim:}
exec mmdebstrap --keyring="$ROOTGYM_KEYS" "$@"
END
chmod 755 shim/mmdebstrap

# Under fakechroot, mountpoint answers for the host, and usrmerge refuses to install where /usr is one.
ROOTGYM_KEYS=$keys PATH=shim:$PATH FAKECHROOT_CMD_SUBST=/bin/mountpoint=/bin/false:/usr/bin/mountpoint=/bin/false "$@"
