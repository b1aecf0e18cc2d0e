# On a Space strangers connect, through proxies that have private addresses.
# The basic hardware has two cores, whatever its host shows, and they can grade so many emulated machines at once.
CMD ["serve", "--host", "0.0.0.0", "--public", "--spoilers", "--vm-cpus", "2", "--max-episodes", "6", \
  "--trust-proxy", "10.0.0.0/8,100.64.0.0/10,127.0.0.0/8,172.16.0.0/12,192.168.0.0/16"]
