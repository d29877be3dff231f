# Lets the workers use a bucket. They get no keys. For a store other than Amazon's, add AWS_ENDPOINT_URL to their env.
# kubectl patch deployment mtjoin-workers --patch-file bucket-workers.yaml
spec:
  template:
    spec:
      containers:
        - name: worker
          args: [--data-url, "s3://lake/"]
