# The image of executors, and of a driver that runs in a pod. From the root of the checkout:
#   docker build -f deploy/Dockerfile -t REGISTRY/kindling:0.1.0 .
FROM denoland/deno:2.9.6

COPY . /opt/kindling
# The base image's user "deno", by number so that a pod can set runAsNonRoot.
USER 1993:1993
# Downloads Kindling's packages, so that a pod needs no registry. Those of your own functions can be added likewise.
RUN deno check /opt/kindling/deps.ts /opt/kindling/cli.ts

WORKDIR /tmp
ENTRYPOINT ["deno", "run", "--allow-all", "/opt/kindling/cli.ts"]
