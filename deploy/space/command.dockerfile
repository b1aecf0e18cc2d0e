# On a Space strangers connect, through proxies that have private addresses.
# The cores are those of the basic hardware; the guest's memory and the number of episodes follow from them.
CMD ["serve", "--host", "0.0.0.0", "--public", "--vm-cpus", "2", \
  "--trust-proxy", "10.0.0.0/8,100.64.0.0/10,127.0.0.0/8,172.16.0.0/12,192.168.0.0/16"]
