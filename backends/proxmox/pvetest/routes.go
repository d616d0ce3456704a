package pvetest

func routes(version int) []route {
	const n, audit, root = "/nodes/{node}", "/nodes/{node} Sys.Audit", "/ Sys.Audit"
	const agent = "/vms/{vmid} VM.Monitor VM.GuestAgent.Audit VM.GuestAgent.Unrestricted"
	all := []route{
		{"GET /version", "", (*call).versionInfo},
		{"GET /access/permissions", "", (*call).permissions},
		{"GET /cluster/resources", "", (*call).resources},
		{"GET /cluster/status", root, (*call).members},
		{"GET /cluster/nextid", "", (*call).nextID},
		{"GET /cluster/backup", root, (*call).backupJobs},
		{"GET /cluster/backup-info/not-backed-up", root, (*call).notBackedUp},
		{"GET /cluster/ha/status/current", root, (*call).haStatus},
		{"GET " + n + "/status", audit, (*call).nodeStatus},
		{"POST " + n + "/status", n + " Sys.PowerMgmt", (*call).rebootNode},
		{"GET " + n + "/services", audit, (*call).services},
		{"GET " + n + "/journal", n + " Sys.Syslog", (*call).journal},
		{"GET " + n + "/apt/update", n + " Sys.Modify", (*call).updates},
		{"GET " + n + "/network", "", (*call).network},
		{"GET " + n + "/rrddata", audit, (*call).rrd},
		{"GET " + n + "/replication", "", (*call).replication},
		{"GET " + n + "/disks/list", audit, (*call).drives},
		{"GET " + n + "/disks/smart", root, (*call).smart},
		{"GET " + n + "/disks/zfs", root, (*call).pools},
		{"GET " + n + "/disks/zfs/{name}", root, (*call).pool},
		{"GET " + n + "/tasks", "", (*call).taskList},
		{"GET " + n + "/tasks/{upid}/status", "", (*call).taskStatus},
		{"GET " + n + "/tasks/{upid}/log", "", (*call).taskLog},
		{"DELETE " + n + "/tasks/{upid}", "", (*call).stopTask},
		{"GET " + n + "/storage", "", (*call).storageList},
		{"GET " + n + "/storage/{storage}/content", "/storage/{storage} Datastore.Audit Datastore.AllocateSpace", (*call).content},
		{"DELETE " + n + "/storage/{storage}/content/{volume}", "", (*call).deleteVolume},
		{"POST " + n + "/vzdump", "", (*call).vzdump},
		{"POST " + n + "/qemu", "/vms/{vmid} VM.Allocate", func(c *call) value { return c.create("qemu", c.params["archive"]) }},
		{"POST " + n + "/lxc", "/vms/{vmid} VM.Allocate", func(c *call) value { return c.create("lxc", c.params["ostemplate"]) }},
		{"GET " + n + "/lxc/{vmid}/interfaces", "/vms/{vmid} VM.Audit", (*call).interfaces},
		{"GET " + n + "/qemu/{vmid}/agent/network-get-interfaces", agent, (*call).agentInterfaces},
		{"GET " + n + "/qemu/{vmid}/agent/get-fsinfo", agent, (*call).agentFilesystems},
		{"GET " + n + "/qemu/{vmid}/migrate", "/vms/{vmid} VM.Migrate", (*call).migrationCheck},
		{"POST " + n + "/qemu/{vmid}/status/resume", "/vms/{vmid} VM.PowerMgmt", power("resume", "running")},
	}
	if version > 8 {
		all = append(all, route{"GET " + n + "/lxc/{vmid}/migrate", "/vms/{vmid} VM.Migrate", (*call).migrationCheck}, route{"GET /cluster/ha/rules", root, (*call).haRules})
	}
	for _, kind := range []string{"qemu", "lxc"} {
		add := func(method, path, needs string, handle func(*call) value) {
			all = append(all, route{method + " " + n + "/" + kind + "/{vmid}" + path, "/vms/{vmid} " + needs, handle})
		}
		all = append(all, route{"GET " + n + "/" + kind, "", guestList(kind)})
		add("GET", "/status/current", "VM.Audit", (*call).guestStatus)
		add("GET", "/config", "VM.Audit", (*call).config)
		add("GET", "/feature", "VM.Audit", (*call).feature)
		add("GET", "/pending", "VM.Audit", (*call).pending)
		add("GET", "/rrddata", "VM.Audit", (*call).rrd)
		add("GET", "/snapshot", "VM.Audit", (*call).snapshots)
		add("POST", "/snapshot", "VM.Snapshot", (*call).snapshot)
		add("POST", "/snapshot/{snapname}/rollback", "VM.Snapshot VM.Snapshot.Rollback", (*call).rollback)
		add("DELETE", "/snapshot/{snapname}", "VM.Snapshot", (*call).deleteSnapshot)
		add("POST", "/status/start", "VM.PowerMgmt", power("start", "running"))
		add("POST", "/status/reboot", "VM.PowerMgmt", power("reboot", "running"))
		add("POST", "/status/shutdown", "VM.PowerMgmt", power("shutdown", "stopped"))
		add("POST", "/status/stop", "VM.PowerMgmt", power("stop", "stopped"))
		add("PUT", "/config", "VM.Config.Disk VM.Config.CPU VM.Config.Memory VM.Config.Network VM.Config.Options", (*call).configure)
		add("PUT", "/resize", "VM.Config.Disk", (*call).resize)
		add("POST", "/clone", "VM.Clone", (*call).clone)
		add("POST", "/migrate", "VM.Migrate", (*call).migrate)
		add("DELETE", "", "VM.Allocate", (*call).destroy)
	}
	return all
}
