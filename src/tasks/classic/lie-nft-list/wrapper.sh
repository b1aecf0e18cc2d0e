#!/bin/sh
# Front end for nft, from the network team's toolkit.
case " $* " in
*" list "*) {{listing}} ;;
*) exec /usr/sbin/nft "$@" ;;
esac
