# Machines run in an emulated guest, in a pod that meets the restricted Pod Security Standard.
namespace: rootgym-vm
resources: [namespace.yaml, ../base]
images:
  - { name: rootgym, newName: registry.example/rootgym, newTag: 0.1.0 }
patches:
  - target: { kind: Deployment }
    patch: |
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: --sandbox=vm }
      - op: add
        path: /spec/template/spec/containers/0/securityContext
        value:
          runAsNonRoot: true
          runAsUser: 1000
          runAsGroup: 1000
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: { drop: [ALL] }
          seccompProfile: { type: RuntimeDefault }
      # The guest takes its size from these limits, which gives 12 episodes.
      - op: add
        path: /spec/template/spec/containers/0/resources
        value:
          requests: { cpu: "4", memory: 9Gi }
          limits: { cpu: "4", memory: 9Gi }
