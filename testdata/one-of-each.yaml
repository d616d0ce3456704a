# One target for each module, and every tool on. Nothing here is ever connected to.
hosts:
  lab: {files: {write: [/opt/stacks]}, ssh: lab.invalid}
proxmox:
  home: {url: "https://pve.invalid", token_id: "labhand@pve!agent", token_secret: none-at-all}
network:
  networks: {lan: 192.0.2.0/24}
mssql:
  db: {host: db.invalid, user: labhand, password: none-at-all}
prometheus:
  metrics: {url: "http://prometheus.invalid:9090"}
notify:
  - {type: ntfy, url: "https://ntfy.invalid/lab"}
enable: ["*"]
