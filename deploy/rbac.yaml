# All that a driver does in its namespace: kubectl apply -n NAMESPACE -f deploy/rbac.yaml
# Executors need no rights, and get no token.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kindling
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kindling
rules:
  - apiGroups: [""]
    resources: [pods]
    # "get" is for the driver's own pod, which owns the others.
    verbs: [create, get, list, watch, delete, deletecollection]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kindling
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kindling
subjects:
  - kind: ServiceAccount
    name: kindling
