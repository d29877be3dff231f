# Added to compose.yaml for a job from a bucket to a bucket. deploy/compose-join does so if MTJOIN_DATA_URL is set.
# A variable with no value is passed on from the caller.

services:
  worker:
    entrypoint: [sh, -c, 'exec "$$@" "--data-url=$$MTJOIN_DATA_URL"', sh]
    environment:
      MTJOIN_DATA_URL: ${MTJOIN_DATA_URL:?the prefix that workers may use, such as s3://lake/}
      AWS_ENDPOINT_URL:
      AWS_CA_BUNDLE:

  master: # the only one with keys
    environment:
      AWS_ACCESS_KEY_ID:
      AWS_SECRET_ACCESS_KEY:
      AWS_SESSION_TOKEN:
      AWS_REGION:
      AWS_ENDPOINT_URL:
      AWS_CA_BUNDLE:

networks:
  default:
    internal: false
