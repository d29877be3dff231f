# Headless, so that the name has one address for each ready worker.
apiVersion: v1
kind: Service
metadata:
  name: mtjoin-workers
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: mtjoin, app.kubernetes.io/component: worker}
  ports:
    - {name: mtjoin, port: 7437}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mtjoin-workers
spec:
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: mtjoin, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: mtjoin, app.kubernetes.io/component: worker}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 7437
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: mtjoin, app.kubernetes.io/component: worker}
      containers:
        - name: worker
          image: mtjoin
          imagePullPolicy: IfNotPresent
          # The kubelet does not count nameless files against the volume's sizeLimit.
          command: [mtjoin-worker, --temp-limit, 50G]
          ports:
            - {name: mtjoin, containerPort: 7437}
          # The worker takes its threads and memory from these limits.
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {cpu: "2", memory: 4Gi}
          readinessProbe:
            exec:
              command: [mtjoin-master, --workers, 127.0.0.1, --status]
            periodSeconds: 5
            timeoutSeconds: 15
          livenessProbe:
            exec:
              command: [mtjoin-master, --workers, 127.0.0.1, --status]
            periodSeconds: 30
            timeoutSeconds: 15
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secret, mountPath: /var/lib/mtjoin, readOnly: true}
            - {name: spill, mountPath: /var/cache/mtjoin}
      volumes:
        - name: secret
          secret: {secretName: mtjoin, defaultMode: 0440}
        - name: spill
          emptyDir: {sizeLimit: 50Gi}
---
# Only masters and other workers may reach a worker.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: mtjoin-workers
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: mtjoin, app.kubernetes.io/component: worker}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: mtjoin}
      ports:
        - port: 7437
