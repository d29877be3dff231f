# Workers and a master on a private network. deploy/compose-join sets the variables and runs one job.

x-mtjoin: &mtjoin
  image: ${MTJOIN_IMAGE:-mtjoin}
  user: ${MTJOIN_USER:-7437:7437}
  init: true
  # Besides hardening, this makes an output outside MTJOIN_DATA fail, where it would vanish with the container.
  read_only: true
  cap_drop: [ALL]
  cap_add: [DAC_OVERRIDE] # lets root write in another user's folder, and gives other users nothing
  security_opt: ["no-new-privileges:true"]
  volumes:
    - secret:/var/lib/mtjoin # the first worker to start makes it
    - /var/cache/mtjoin # a disk to spill on
    - type: bind
      source: ${MTJOIN_DATA:?the absolute path of the folder that holds your files}
      target: ${MTJOIN_DATA}

services:
  worker:
    <<: *mtjoin
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args: [BASE]
    command:
      - mtjoin-worker
      - --threads=${MTJOIN_WORKER_THREADS:-1}
      - --memory=${MTJOIN_WORKER_MEMORY:-1G}
      - --data-dir=${MTJOIN_DATA}
    restart: on-failure

  master:
    <<: *mtjoin
    profiles: [job] # for `run`, so that `up` leaves it out
    entrypoint: [mtjoin-master]
    working_dir: ${MTJOIN_DATA}
    environment:
      MTJOIN_WORKERS: worker # the name has one address for each container
    healthcheck:
      disable: true
    logging:
      driver: none # or Docker would keep a copy of every row

networks:
  default:
    internal: true

volumes:
  secret:
