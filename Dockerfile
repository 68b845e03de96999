# Run scripts/release first. It puts the static binary and CA certificates into target/dist/image.
FROM scratch
COPY target/dist/image/ /
USER 65534:65534
# A change needs a volume here, so that the journal for its undo outlasts the container.
ENV KCG_STATE_DIR=/state
ENTRYPOINT ["/usr/bin/kcg"]
