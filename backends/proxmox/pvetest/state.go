package pvetest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const gb = 1 << 30

// State is all that a cluster holds. Tests reach it through Cluster.Edit.
type State struct {
	Nodes    []*Node
	Guests   []*Guest
	Stores   []*Store
	Volumes  []*Volume
	Jobs     []*Job
	Replicas []*Replica
	Tasks    []*Task
	// TaskTime is how long a new task takes.
	TaskTime time.Duration
	// NextExit, if set, is the exit status of the next task. Warnings leave its work done.
	NextExit string

	version    int
	standalone bool
	roles      map[string][]string
	acl        map[string]map[string][]string // user or token → path → roles
	due        []event
	serial     int
}

// Node is a member of the cluster.
type Node struct {
	Name    string
	Offline bool
	// JustDied keeps an offline node's last figures in /cluster/resources, as for five minutes.
	JustDied   bool
	Hung       bool   // it counts as online, and never answers
	PoolHealth string // empty on a node without ZFS
	// ChecksumErrors are those of one side of its mirror, as zpool status prints them: 14, 1.25K.
	ChecksumErrors string
	Maintenance    bool // as the HA manager sees it
	// NetworkEdited is set while changes to the network wait to be applied.
	NetworkEdited bool
	Journal       []JournalLine
	Booted        time.Time
	Reboots       int
	SMARTReads    int
}

// JournalLine is an entry of a node's journal.
type JournalLine struct {
	Time time.Time
	Text string
}

// Guest is a VM (Type qemu) or a container (lxc).
type Guest struct {
	VMID                                 int
	Type, Node, Pool                     string
	Status                               string // running, stopped, paused or io-error
	Config, Pending                      map[string]string
	Snapshots                            []Snapshot
	Parent                               string // the snapshot that its state descends from
	IP                                   string
	HA                                   string // the HA manager's state for it, if it is managed
	AgentDown, AgentRefuses, DiesAtStart bool
	// Reported, if set, is the status that /cluster/resources still gives.
	Reported string
	// Stuck has the HA manager fail to move it.
	Stuck bool
	// Together and Apart are the VMIDs that HA affinity rules keep it with and away from, on 9.
	Together, Apart []int
	// Pinned is the node list of a strict node-affinity rule, on 9.
	Pinned string
	// Unsampled is set until pvestatd has first seen the guest.
	Unsampled bool
	// ReportedName, if set, is the name that /cluster/resources still gives.
	ReportedName string
	DiskUsed     int64
	Boots        int
}

// Snapshot is a saved state of a guest.
type Snapshot struct {
	Name, Parent, Description string
	Time                      time.Time
	RAM                       bool
	// Config is the guest's settings at that time. If it is nil, they have not changed since.
	Config map[string]string
	// State is prepare or delete while the snapshot is unfinished.
	State string
}

// Store is a storage. One that is not shared exists on each node.
type Store struct {
	Name, Type, Content string
	Shared              bool
	Size, Used          int64
	// Reserved is neither used nor free.
	Reserved   int64
	InactiveOn string
	KeepLast   int
}

// Volume is a disk, an ISO, a template or a backup. Node is empty on shared storage.
type Volume struct {
	ID, Node, Content, Format string
	Subtype, Notes, Verified  string
	VMID                      int
	Size                      int64
	Time                      time.Time
	Protected                 bool
	// Unfinished is a backup that PBS is still receiving.
	Unfinished bool
}

// Job is a backup job.
type Job struct {
	ID, Storage, VMIDs, Exclude, Pool, Node string
	All, Disabled                           bool
}

// Replica is a replication job.
type Replica struct {
	VMID          int
	Target, Error string
}

// Guest returns the guest with a VMID, or nil.
func (s *State) Guest(vmid int) *Guest {
	return find(s.Guests, func(g *Guest) bool { return g.VMID == vmid })
}

// Node returns the node with a name, or nil.
func (s *State) Node(name string) *Node {
	return find(s.Nodes, func(n *Node) bool { return n.Name == name })
}

// Store returns the storage with a name, or nil.
func (s *State) Store(name string) *Store {
	return find(s.Stores, func(st *Store) bool { return st.Name == name })
}

// Backups lists a guest's backups.
func (s *State) Backups(vmid int) []*Volume {
	return slices.DeleteFunc(slices.Clone(s.Volumes), func(v *Volume) bool { return v.Content != "backup" || v.VMID != vmid })
}

func find[T any](all []*T, is func(*T) bool) *T {
	if i := slices.IndexFunc(all, is); i >= 0 {
		return all[i]
	}
	return nil
}

func (s *State) quorate() bool {
	online := slices.DeleteFunc(slices.Clone(s.Nodes), func(n *Node) bool { return n.Offline })
	return 2*len(online) > len(s.Nodes)
}

// Describe gives all that a change could alter, and nothing that drifts.
func (s *State) Describe() string {
	var text strings.Builder
	for _, g := range s.Guests {
		fmt.Fprintln(&text, g.VMID, g.Node, g.Status, g.Boots, g.Config, g.Pending, g.Snapshots)
	}
	for _, v := range s.Volumes {
		fmt.Fprintln(&text, v.ID, v.Node, v.Size)
	}
	for _, n := range s.Nodes {
		fmt.Fprintln(&text, n.Name, n.Reboots)
	}
	for _, t := range s.Tasks {
		fmt.Fprintln(&text, t.UPID(), t.Exit)
	}
	return text.String()
}

func (n *Node) sampled() bool { return !n.Offline || n.JustDied }

func (g *Guest) isVM() bool { return g.Type == "qemu" }
func (g *Guest) up() bool   { return g.Status != "stopped" }

func (g *Guest) either(vm, container string) string {
	if g.isVM() {
		return vm
	}
	return container
}

// Name is the guest's name.
func (g *Guest) Name() string { return g.Config[g.either("name", "hostname")] }

// disks lists the config keys of the guest's volumes.
func (g *Guest) disks() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g.Config)), func(key string) bool {
		return !strings.Contains(g.Config[key], "-disk-") || !strings.Contains(g.Config[key], "size=")
	})
}

// event is something that happens when its time has come.
type event struct {
	at  time.Time
	run func()
}

func (s *State) after(d time.Duration, run func()) {
	s.due = append(s.due, event{time.Now().Add(d), run})
}

func (s *State) tick() {
	for {
		i := slices.IndexFunc(s.due, func(e event) bool { return !e.at.After(time.Now()) })
		if i < 0 {
			return
		}
		run := s.due[i].run
		s.due = slices.Delete(s.due, i, i+1)
		run()
	}
}
