# Workers mount both read-only, from any node.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: fedcast-plugins # Jobs' native libraries.
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: fedcast-database # server.db, for select's lookups.
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 10Gi}
