# The config of the container in compose.yaml. After a change: docker compose restart
hosts:
  local: {modules: [docker]}
  # nas: {ssh: admin@nas.example, key: /run/secrets/key, known_hosts: /run/secrets/known_hosts}

# Stopping labhand's own container would end the service.
rules:
  - {object: labhand, tool: ["docker_stop", "docker_restart", "docker_remove", "docker_stack_*"], action: deny}

http: {public_url: "http://127.0.0.1:8750"}
