package docker

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/volume"

	"labhand/schema"
)

type engineDetail struct {
	Engine        string   `json:"engine"`
	Version       string   `json:"version"`
	APIVersion    string   `json:"api_version"`
	Address       string   `json:"address"`
	Compose       string   `json:"compose,omitempty"`
	NoCompose     string   `json:"no_compose,omitempty" help:"Why there is no Compose"`
	Hostname      string   `json:"hostname"`
	OS            string   `json:"os"`
	Kernel        string   `json:"kernel"`
	Architecture  string   `json:"architecture"`
	CPUs          int      `json:"cpus"`
	MemoryMB      float64  `json:"memory_mb"`
	Containers    int      `json:"containers"`
	Running       int      `json:"running"`
	Images        int      `json:"images"`
	DataRoot      string   `json:"data_root"`
	StorageDriver string   `json:"storage_driver"`
	LogDriver     string   `json:"log_driver,omitempty"`
	CgroupVersion string   `json:"cgroup_version,omitempty"`
	Rootless      bool     `json:"rootless"`
	LiveRestore   bool     `json:"live_restore"`
	Swarm         string   `json:"swarm,omitempty"`
	Warnings      []string `json:"warnings,omitempty"`

	memoryAccounting bool
}

func engineInfo(ctx context.Context, r reader, _ struct{}) (engineDetail, error) {
	info, apiVersion, err := r.Info(ctx)
	if err != nil {
		return engineDetail{}, err
	}
	d := engineDetail{
		Engine: "Docker", Version: info.ServerVersion, APIVersion: apiVersion, Address: r.Address(),
		Hostname: info.Name, OS: info.OperatingSystem, Kernel: info.KernelVersion, Architecture: info.Architecture,
		CPUs: info.NCPU, MemoryMB: schema.MB(info.MemTotal), Containers: info.Containers, Running: info.ContainersRunning, Images: info.Images,
		DataRoot: info.DockerRootDir, StorageDriver: info.Driver, LogDriver: info.LoggingDriver, CgroupVersion: info.CgroupVersion,
		Rootless: slices.Contains(info.SecurityOptions, "name=rootless"), LiveRestore: info.LiveRestoreEnabled,
		Swarm: string(info.Swarm.LocalNodeState), Warnings: info.Warnings, memoryAccounting: info.MemoryLimit,
	}
	if r.IsPodman() {
		d.Engine = "Podman"
	}
	if d.Compose, err = r.ComposeVersion(ctx); err != nil {
		d.NoCompose = schema.AsError(err).Reason()
	}
	return d, nil
}

type usageRow struct {
	Kind          string     `json:"kind"`
	Count         int64      `json:"count"`
	InUse         int64      `json:"in_use"`
	SizeMB        float64    `json:"size_mb"`
	ReclaimableMB float64    `json:"reclaimable_mb"`
	Largest       []sizedRow `json:"largest,omitempty"`
}

type sizedRow struct {
	Name   string  `json:"name"`
	SizeMB float64 `json:"size_mb"`
}

func diskUsage(ctx context.Context, r reader, _ struct{}) (schema.Page[usageRow], error) {
	usage, err := r.DiskUsage(ctx, false)
	if err != nil {
		return schema.Page[usageRow]{}, err
	}
	i, c, v, b := usage.Images, usage.Containers, usage.Volumes, usage.BuildCache
	containers := schema.Each(c.Items, func(c container.Summary) sizedRow { return sizedRow{nameOf(c), schema.MB(c.SizeRw)} })
	measured := schema.Where(v.Items, func(v volume.Volume) bool { return v.UsageData != nil && v.UsageData.Size >= 0 })
	volumes := schema.Each(measured, func(v volume.Volume) sizedRow { return sizedRow{v.Name, schema.MB(v.UsageData.Size)} })
	page := schema.List([]usageRow{
		{"images", i.TotalCount, i.ActiveCount, schema.MB(i.TotalSize), schema.MB(i.Reclaimable), nil},
		{"containers", c.TotalCount, c.ActiveCount, schema.MB(c.TotalSize), schema.MB(c.Reclaimable), largest(containers)},
		{"volumes", v.TotalCount, v.ActiveCount, schema.MB(v.TotalSize), schema.MB(v.Reclaimable), largest(volumes)},
		{"build_cache", b.TotalCount, b.ActiveCount, schema.MB(b.TotalSize), schema.MB(b.Reclaimable), nil},
	})
	if n := len(v.Items) - len(measured); n > 0 {
		page.Skipped = []schema.Skipped{{Source: schema.Count(n, "volume"), Reason: "The engine can't measure network shares and other drivers' volumes."}}
	}
	if logs, err := logUsage(ctx, r, c.Items); err != nil {
		page.Skipped = append(page.Skipped, schema.Skip("container logs", err))
	} else {
		page.Items = append(page.Items, logs)
	}
	return page, nil
}

func largest(rows []sizedRow) []sizedRow {
	rows = schema.Where(rows, func(row sizedRow) bool { return row.SizeMB > 0 })
	schema.Sort(rows, func(a, b sizedRow) int {
		return cmp.Or(cmp.Compare(b.SizeMB, a.SizeMB), strings.Compare(a.Name, b.Name))
	})
	return rows[:min(len(rows), 5)]
}
