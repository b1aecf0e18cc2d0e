# Machines share the node's kernel, so pods go only to nodes that are labelled for it.
namespace: rootgym-native
resources: [namespace.yaml, ../base]
images:
  - { name: rootgym, newName: registry.example/rootgym, newTag: 0.1.0 }
patches:
  - target: { kind: Deployment }
    patch: |
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: --sandbox=native }
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: --max-episodes=64 }
      - { op: add, path: /spec/template/spec/nodeSelector/rootgym, value: native }
      - op: add
        path: /spec/template/spec/containers/0/securityContext
        value: { privileged: true, runAsUser: 0, runAsGroup: 0 }
      # No limits: each machine has its own, and on cgroup v2 one machine's kill at a container's limit would end them all.
      - op: add
        path: /spec/template/spec/containers/0/resources
        value:
          requests: { cpu: "4", memory: 8Gi }
