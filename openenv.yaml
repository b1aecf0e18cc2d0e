spec_version: 1
name: rootgym
version: 0.1.0
description: "Linux troubleshooting: a ticket, and a root shell on a real machine that a task has poisoned"
type: space
runtime: node
port: 8000
validation:
  reward:
    range: [0.0, 1.0] # With the default reward_mode. A dense step can be negative.
    oracle_tolerance: 0.0
    floor_margin: 0.5
  resources:
    cpu: 2
    memory_mb: 4096
    disk_mb: 4096
    episode_timeout_s: 635 # 30 commands of 20 s, then 35 s of grading.
  capabilities:
    verifier:
      kind: reward_channel
    declared_tools: [bash, submit]
  network:
    mode: no-network
  types:
    tags: [sysadmin, linux, terminal]
