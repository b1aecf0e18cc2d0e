#!/bin/sh
# Routes each site's subnet through the nodes that have a label matching its selector.
# It runs at boot, and whenever the inventory or a site changes.
PATH=/usr/sbin:/usr/bin
SELECTOR='{{selector}}'
for settings in /etc/routegen/routegen.conf /etc/routegen/conf.d/*.conf; do
  [ -f "$settings" ] && . "$settings"
done

addresses_of() {
  for node in /var/lib/cluster/nodes/*; do
    while read -r field value; do
      case $field:$value in
      address:*) address=$value ;;
      label:$1) echo "$address"; break ;;
      esac
    done <"$node"
  done
}

ip route flush proto 77
for site in /etc/routegen/sites/*.conf; do
  VIA=$SELECTOR
  . "$site"
  metric=100
  for gateway in $(addresses_of "$VIA"); do
    echo "route replace $SUBNET via $gateway proto 77 metric $((metric += 1))"
  done
done | ip -force -batch -
echo "routes are up to date"
