apiVersion: apps/v1
kind: Deployment
metadata:
  name: fedcast-dashboard
spec:
  replicas: 1
  selector:
    matchLabels: &labels {app.kubernetes.io/name: fedcast, app.kubernetes.io/component: dashboard}
  template:
    metadata: {labels: *labels}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: dashboard
          image: fedcast:0.1.0
          args: [serve, "--listen=0.0.0.0:8080", --token-file=/etc/fedcast/token]
          env:
            - {name: FEDCAST_CONFIG, value: /etc/fedcast/kafka.properties}
          ports:
            - {name: http, containerPort: 8080}
          # /healthz fails while Kafka does not answer, which a restart would not mend.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          livenessProbe:
            tcpSocket: {port: http}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secret, mountPath: /etc/fedcast, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: secret, secret: {secretName: fedcast}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: fedcast-dashboard
spec:
  selector: {app.kubernetes.io/name: fedcast, app.kubernetes.io/component: dashboard}
  ports:
    - {name: http, port: 8080, targetPort: http}
