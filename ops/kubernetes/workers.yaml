# A deployment for each stage. They are one list so that they can share settings through anchors.
apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: fedcast-context}
    spec:
      replicas: 1
      selector:
        matchLabels: &context {app.kubernetes.io/name: fedcast, app.kubernetes.io/component: context}
      template:
        metadata: {labels: *context}
        spec:
          <<: &pod
            terminationGracePeriodSeconds: 60
            automountServiceAccountToken: false
            # The variables of a service called fedcast-kafka would be read as Kafka settings.
            enableServiceLinks: false
            securityContext:
              runAsNonRoot: true
              seccompProfile: {type: RuntimeDefault}
          containers:
            - <<: &container
                name: worker
                image: fedcast:0.1.0
                env:
                  - {name: FEDCAST_CONFIG, value: /etc/fedcast/kafka.properties}
                resources:
                  requests: {cpu: 250m, memory: 256Mi}
                securityContext:
                  allowPrivilegeEscalation: false
                  readOnlyRootFilesystem: true
                  capabilities: {drop: [ALL]}
              args: [worker, --stage=context, --drain-timeout=50s, --log-format=json,
                     --plugin-dir=/plugins]
              volumeMounts:
                - &mount-kafka {name: kafka, mountPath: /etc/fedcast, readOnly: true}
                - &mount-tmp {name: tmp, mountPath: /tmp}
                - &mount-plugins {name: plugins, mountPath: /plugins, readOnly: true}
          volumes:
            - &kafka
              name: kafka
              secret:
                secretName: fedcast
                items: [{key: kafka.properties, path: kafka.properties}]
            - &tmp {name: tmp, emptyDir: {}}
            - &plugins
              name: plugins
              persistentVolumeClaim: {claimName: fedcast-plugins, readOnly: true}

  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: fedcast-fanout}
    spec:
      replicas: 1
      selector:
        matchLabels: &fanout {app.kubernetes.io/name: fedcast, app.kubernetes.io/component: fanout}
      template:
        metadata: {labels: *fanout}
        spec:
          <<: *pod
          containers:
            - <<: *container
              args: [worker, --stage=fanout, --drain-timeout=50s, --log-format=json]
              volumeMounts: [*mount-kafka, *mount-tmp]
          volumes: [*kafka, *tmp]

  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: fedcast-select}
    spec:
      replicas: 2
      selector:
        matchLabels: &select {app.kubernetes.io/name: fedcast, app.kubernetes.io/component: select}
      template:
        metadata: {labels: *select}
        spec:
          <<: *pod
          containers:
            - <<: *container
              # Leave out --db and its volume if no job has a lookup.
              args: [worker, --stage=select, --drain-timeout=50s, --log-format=json,
                     --plugin-dir=/plugins, --db=/data/server.db]
              volumeMounts:
                - *mount-kafka
                - *mount-tmp
                - *mount-plugins
                - &mount-database {name: database, mountPath: /data, readOnly: true}
          volumes:
            - *kafka
            - *tmp
            - *plugins
            - &database
              name: database
              persistentVolumeClaim: {claimName: fedcast-database, readOnly: true}

  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: fedcast-map}
    spec:
      replicas: 3 # Workers beyond the number of partitions, 12 by default, stay idle.
      selector:
        matchLabels: &map {app.kubernetes.io/name: fedcast, app.kubernetes.io/component: map}
      template:
        metadata: {labels: *map}
        spec:
          <<: *pod
          containers:
            - <<: *container
              # Without --workers it would count the node's cores, not the pod's.
              args: [worker, --stage=map, --drain-timeout=50s, --log-format=json,
                     --plugin-dir=/plugins, --workers=2]
              resources:
                requests: {cpu: "2", memory: 1Gi}
              volumeMounts: [*mount-kafka, *mount-tmp, *mount-plugins]
          volumes: [*kafka, *tmp, *plugins]

  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: fedcast-collect}
    spec:
      replicas: 1
      selector:
        matchLabels: &collect {app.kubernetes.io/name: fedcast, app.kubernetes.io/component: collect}
      template:
        metadata: {labels: *collect}
        spec:
          <<: *pod
          containers:
            - <<: *container
              # Leave out --db and its volume if no job has a write_back.
              args: [worker, --stage=collect, --drain-timeout=50s, --log-format=json,
                     --plugin-dir=/plugins, --db=/data/server.db]
              volumeMounts: [*mount-kafka, *mount-tmp, *mount-plugins, *mount-database]
          volumes: [*kafka, *tmp, *plugins, *database]
