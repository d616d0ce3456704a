// Labhand gives AI agents hands in a homelab: an MCP server whose tools read freely and change
// nothing without consent.
package main

import (
	"os"
	"slices"

	"labhand/backends/files"
	"labhand/backends/machine"
	"labhand/internal/cli"
	"labhand/internal/config"
	"labhand/internal/gateway"
	"labhand/internal/lab"
	"labhand/internal/notify"
	"labhand/internal/state"
	"labhand/modules/commands"
	"labhand/modules/docker"
	filetools "labhand/modules/files"
	"labhand/modules/host"
	"labhand/modules/mssql"
	"labhand/modules/network"
	"labhand/modules/prometheus"
	"labhand/modules/proxmox"
	"labhand/modules/systemd"
	"labhand/schema"
)

func main() { os.Exit(cli.Main(catalogue)) }

// catalogue lists the modules' config sections, and the modules in the order of the menu.
func catalogue() cli.Catalogue {
	machines, pve, sql, lan := machine.DefaultSection(), &proxmox.Section{}, &mssql.Section{}, &network.Section{}
	own, metrics := commands.NewSection(machines), &prometheus.Section{}
	return cli.Catalogue{
		Sections: []any{machines, pve, sql, lan, own, metrics},
		Modules: func(cfg *config.Config, store *state.Store) []*schema.Module {
			hosts := machine.Hosts(machines.Hosts)
			access := files.Access{Store: store, Private: cfg.Private}
			return slices.Concat([]*schema.Module{
				lab.New(cfg),
				lab.Menu(),
				notify.Module(cfg),
				docker.NewWithFiles(hosts, access),
				systemd.New(hosts),
				host.NewWithStore(hosts, store),
				filetools.New(hosts, access),
				network.New(lan.Network, store),
				proxmox.New(pve.Clusters),
				mssql.New(sql.Servers),
				prometheus.New(metrics.Servers),
			}, commands.New(own, hosts), gateway.Modules(cfg, store))
		},
	}
}
