#!/bin/sh
# Removes expired sessions.
HOURS={{hours}}
/usr/bin/find {{sessions}} {{depth}} -type f -name '{{pattern}}' {{age}} +$((HOURS * 60)) -delete
