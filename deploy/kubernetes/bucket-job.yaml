# One join from a bucket to a bucket. The Secret mtjoin-aws holds AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and
# AWS_REGION. Set the arguments, then: kubectl create -f bucket-job.yaml
apiVersion: batch/v1
kind: Job
metadata:
  generateName: bucket-join-
spec:
  backoffLimit: 2
  ttlSecondsAfterFinished: 86400
  podFailurePolicy:
    rules:
      # Bad input and wrong options would only fail again.
      - action: FailJob
        onExitCodes: {containerName: master, operator: In, values: [1, 2]}
  template:
    metadata:
      labels: {app.kubernetes.io/name: mtjoin, app.kubernetes.io/component: master}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 7437
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: master
          image: mtjoin
          imagePullPolicy: IfNotPresent
          # The kubelet does not count nameless files against the volume's sizeLimit.
          command: [mtjoin-master, --workers, mtjoin-workers, --temp-limit, 50G, --verbose]
          args: [--shared-storage, --on, customer=id, "s3://lake/orders/", "s3://lake/customers.csv", -o, "s3://lake/joined/"]
          envFrom:
            - secretRef: {name: mtjoin-aws}
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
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
