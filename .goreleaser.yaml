version: 2
project_name: labhand
builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X labhand/internal/cli.release={{.Version}}"]
    mod_timestamp: "{{.CommitTimestamp}}"
archives:
  - files: [README.md, mcp-servers.yaml, docs/*, systemd/**, container/*]
checksum:
  name_template: checksums.txt
changelog:
  disable: true
release:
  disable: true
nfpms:
  - formats: [deb]
    description: Hands for AI agents in a homelab, over MCP
    maintainer: The labhand project
    section: admin
    # LoadCredential takes a directory since 251. procps has the kill that reloads.
    dependencies: ["systemd (>= 251)", procps]
    recommends: [iproute2]
    suggests: [nmap, polkitd]
    mtime: "{{.CommitDate}}"
    scripts: {postinstall: systemd/postinst, preremove: systemd/prerm}
    contents:
      - {src: systemd/*.service, dst: /usr/lib/systemd/system/}
      - {src: systemd/*.timer, dst: /usr/lib/systemd/system/}
      - {src: systemd/labhand.sysusers, dst: /usr/lib/sysusers.d/labhand.conf}
      - {src: systemd/labhand.tmpfiles, dst: /usr/lib/tmpfiles.d/labhand.conf}
      - {src: systemd/mcp-servers.yaml, dst: /etc/labhand/mcp-servers.yaml, type: config|noreplace}
      - {src: systemd/drop-ins/*.conf, dst: /usr/share/labhand/drop-ins/}
      - {src: systemd/50-labhand.rules, dst: /usr/share/labhand/50-labhand.rules}
      - {src: mcp-servers.yaml, dst: /usr/share/doc/labhand/mcp-servers.yaml}
      - {src: README.md, dst: /usr/share/doc/labhand/README.md}
      - {src: docs/*, dst: /usr/share/doc/labhand/docs/}
