// Package proxmox holds the pve_ tools.
package proxmox

import (
	"maps"
	"slices"
	"time"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

type module = schema.Builder[pve.Reader, *pve.Client]

// How long a change's task is followed.
const (
	shortTask = 15 * time.Minute
	longTask  = 12 * time.Hour // it copies disks
)

// Section is the module's part of the config.
type Section struct {
	Clusters map[string]pve.Config `yaml:"proxmox" help:"Proxmox VE clusters or single nodes, for the pve_ tools."`
}

// New declares the tools, for the configured clusters.
func New(clusters map[string]pve.Config) *schema.Module {
	m := schema.NewModule[pve.Reader, *pve.Client]("proxmox", "cluster")
	for _, name := range slices.Sorted(maps.Keys(clusters)) {
		config := clusters[name]
		m.AddTarget(name, config.Address(), config.TargetConfig, func() (pve.Reader, *pve.Client, error) {
			client, err := pve.Open(config)
			return client, client, err
		})
	}
	for _, declare := range []func(module){
		overviewTools, accessTools, nodeTools, nodeLogTools, nodeSystemTools, haTools,
		guestTools, configTools, agentTools, metricTools, snapshotTools,
		storageTools, diskTools, zfsTools, coverageTools, backupTools, jobTools, taskTools, taskLogTools,
		powerTools, updateTools, cloneTools, createTools, migrateTools, maintenanceTools, restoreTools, deleteTools,
	} {
		declare(m)
	}
	schema.Problems(m, "pve_overview", problems)
	schema.Problems(m, "pve_backup_coverage", unprotected)
	schema.Events(m, "pve_tasks", events)
	schema.Lookup(m, "pve_guests", lookup)
	schema.Inventory(m, "pve_guests", inventory)
	schema.Survey(m, "pve_guests", samples)
	schema.Presences(m, "pve_guests", presences)
	schema.Checks(m, checks)
	declareSlices(m.Module)
	m.Words = "pve hypervisor cluster vm vmid lxc guest node container"
	return m.Module
}

func declareSlices(m *schema.Module) {
	m.Slice("triage oncall", "pve_guest pve_task_log")
	m.Slice("oncall", "pve_guest_start pve_guest_reboot")
	m.Slice("proxmox", "pve_overview pve_guests pve_guest pve_guest_config pve_guest_ips pve_guest_filesystems pve_metrics pve_snapshots",
		"pve_tasks pve_task pve_task_log pve_guest_start pve_guest_shutdown pve_guest_reboot pve_guest_stop",
		"pve_snapshot_create pve_snapshot_rollback pve_snapshot_delete")
	m.Slice("proxmox-storage", "pve_guests pve_storage pve_volumes pve_disks pve_disk_smart pve_zfs_pools pve_zfs_pool",
		"pve_backup_coverage pve_backups pve_backup_jobs pve_replication pve_task pve_backup_create pve_backup_restore pve_backup_delete")
	m.Slice("proxmox-nodes", "pve_overview pve_access pve_nodes pve_node pve_node_services pve_node_logs pve_node_updates",
		"pve_node_networks pve_ha pve_task pve_node_drain pve_node_reboot pve_task_stop")
	m.Slice("proxmox-admin", "pve_guests pve_guest_config pve_nodes pve_storage pve_volumes pve_task pve_guest_update pve_guest_clone",
		"pve_guest_migrate pve_container_create pve_disk_grow pve_guest_delete")
}
