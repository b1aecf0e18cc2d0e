title: rootgym
emoji: 🐧
colorFrom: gray
colorTo: green
sdk: docker
app_port: 8000
short_description: A root shell on a real, poisoned Linux machine
tags:
  - openenv
  - reinforcement-learning
