# The workers and their Secret. First: mtjoin-worker --new-secret --secret-file deploy/kubernetes/secret
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - workers.yaml
secretGenerator:
  - name: mtjoin
    files: [secret]
    options:
      disableNameSuffixHash: true # job.yaml names it too
