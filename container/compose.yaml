# labhand in a container: docs/container.md
services:
  labhand:
    image: labhand:latest
    pull_policy: never
    restart: unless-stopped
    ports: ["127.0.0.1:8750:8750"]
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges]
    # Whoever may use the engine is as good as root. Leave out the next line and the socket if all hosts are reached over SSH.
    group_add: ["${DOCKER_GID:?set it to the number that this prints: stat -c %g /var/run/docker.sock}"]
    volumes:
      - /var/run/docker.sock:/var/run/docker.sock
      - ./mcp-servers.yaml:/etc/labhand/mcp-servers.yaml:ro
      - state:/var/lib/labhand
volumes:
  state:
