# Neither building nor running needs a privilege. docs/deploy.md has the commands.
# BASE is any Debian 12 with Node 20.19 or later, and decides the architecture.
ARG BASE=docker.io/library/node:24-bookworm-slim

FROM ${BASE} AS base
ENV ROOTGYM_CACHE_DIR=/var/cache/rootgym
WORKDIR /opt/rootgym
COPY scripts scripts

FROM base AS tools
RUN node scripts/container.mjs tools

FROM tools AS app
COPY package.json package-lock.json .npmrc ./
RUN node scripts/container.mjs dependencies
COPY tsconfig.json ./
COPY src src
RUN node scripts/container.mjs compile

# The slow stage. It sees only the sandbox's code, so a change to a task or to the server does not repeat it.
FROM tools AS machines
ARG ROOTGYM_DEBIAN_MIRROR=""
COPY --from=app /opt/rootgym/dist/sandbox dist/sandbox
RUN node scripts/container.mjs machines

FROM base
RUN node scripts/container.mjs qemu && ln -s /opt/rootgym/dist/cli/main.js /usr/local/bin/rootgym
COPY --from=machines /var/cache/rootgym /var/cache/rootgym
COPY --from=app /opt/rootgym/node_modules node_modules
COPY --from=app /opt/rootgym/package.json ./
COPY --from=app /opt/rootgym/dist dist

# Any other user works too. Root in a privileged container gets the native sandbox.
USER 1000:1000
ENV HOME=/tmp
WORKDIR /tmp
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=10s --start-period=60s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:8000/health').then((reply) => process.exit(reply.ok ? 0 : 1))"]
ENTRYPOINT ["rootgym"]
# OpenEnv's from_docker_image passes no flags, and publishes the port on every interface.
CMD ["serve", "--host", "0.0.0.0", "--token-or-quota"]
