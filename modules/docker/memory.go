package docker

import (
	"bytes"
	"encoding/json"
	"maps"
	"sync"
	"time"

	"labhand/backends/docker"
	"labhand/schema"
)

// Store keeps JSON files in the state directory.
type Store interface {
	Load(name string, value any) error
	Update(name string, value any, change func() error) error
}

// keepImages is how long docker_prune spares the images of a record.
const keepImages = 7 * 24 * time.Hour

// memory is what labhand knows of one host's stacks beyond their containers. Every overview reads
// its index, so the bulk is in a file for each stack.
type memory struct {
	store Store
	host  string
}

type stackIndex struct {
	Stacks map[string]stackEntry `json:"stacks"`
	// Kept maps an image's id to the time until which a rollback may need it.
	Kept map[string]time.Time `json:"kept_images"`
	// Truncated maps the id of a container whose log was emptied to the start of the run in which that was done.
	Truncated map[string]string `json:"truncated_logs"`
}

// stackEntry says where a stack's files are, and whether they loaded.
type stackEntry struct {
	Project docker.Project `json:"project"`
	// Fault holds for as long as the files and the containers have these digests.
	Fault      string            `json:"fault,omitempty"`
	Files      map[string]string `json:"files,omitempty"`
	Containers string            `json:"containers,omitempty"`
}

type snapshots struct {
	// Seen is the stack as it last ran with files that resolved to it.
	Seen snapshot `json:"seen"`
	// Absent has the services that had no container by then, as they last ran.
	Absent map[string]serviceState `json:"absent,omitempty"`
	// Record is the stack before its containers were last recreated.
	Record snapshot `json:"record"`
	// Healthy is the stack as it was last seen well. It becomes the record if someone else replaces its images.
	Healthy snapshot `json:"healthy,omitzero"`
}

// lastRan is Seen, with the services that were absent from it.
func (h snapshots) lastRan() snapshot {
	all := h.Seen
	all.Services = writable(maps.Clone(h.Absent))
	maps.Copy(all.Services, h.Seen.Services)
	return all
}

// see notes how a stack runs, and keeps what is known of those of its services that have no container.
func (h *snapshots) see(now snapshot, config docker.ProjectConfig) {
	absent := h.lastRan().Services
	maps.DeleteFunc(absent, func(service string, _ serviceState) bool {
		_, deployed := now.Services[service]
		return deployed || definitionOf(config, service) == nil
	})
	h.Seen, h.Absent = now, absent
}

// snapshot is a stack at one time.
type snapshot struct {
	Project  docker.Project          `json:"project"`
	Services map[string]serviceState `json:"services"`
	// Files are those that it was started from. They are missing if labhand never saw them.
	Files []fileState `json:"files"`

	// These are set in a record.
	Time    time.Time `json:"time,omitzero"`
	Healthy bool      `json:"healthy,omitempty"`
	// Sharers are the running containers that shared its networks.
	Sharers []string `json:"sharers,omitempty"`
}

type fileState struct {
	Path   string `json:"path"`
	Digest string `json:"digest"`
	// Content is kept only for a file that labhand may write.
	Content []byte `json:"content,omitempty"`
}

func (m memory) file(stack string) string {
	return "stacks-" + schema.Digest([]byte(m.host + "\n" + stack))[:16] + ".json"
}

func (m memory) index() (index stackIndex, err error) {
	err = m.store.Load(m.file(""), &index)
	return index, err
}

func (m memory) snapshots(stack string) (h snapshots, err error) {
	err = m.store.Load(m.file(stack), &h)
	return h, err
}

func (m memory) changeIndex(change func(*stackIndex)) error {
	return changeFile(m.store, m.file(""), func(index *stackIndex) {
		index.Stacks, index.Kept, index.Truncated = writable(index.Stacks), writable(index.Kept), writable(index.Truncated)
		change(index)
	})
}

// keepImagesOf has docker_prune spare the images of a record.
func (m memory) keepImagesOf(record snapshot, now time.Time) error {
	return m.changeIndex(func(index *stackIndex) {
		maps.DeleteFunc(index.Kept, func(_ string, until time.Time) bool { return until.Before(now) })
		for _, service := range record.Services {
			index.Kept[service.ImageID] = now.Add(keepImages)
		}
	})
}

func writable[V any](m map[string]V) map[string]V {
	if m == nil {
		return map[string]V{}
	}
	return m
}

func (m memory) changeSnapshots(stack string, change func(*snapshots)) error {
	return changeFile(m.store, m.file(stack), change)
}

// changeFile takes the store's lock only if there is something new to write.
func changeFile[T any](store Store, name string, change func(*T)) error {
	var trial, value T
	if err := store.Load(name, &trial); err != nil {
		return err
	}
	before, _ := json.Marshal(trial) // it has just been decoded
	change(&trial)
	if after, err := json.Marshal(trial); err != nil || bytes.Equal(before, after) {
		return err
	}
	return store.Update(name, &value, func() error {
		change(&value)
		return nil
	})
}

// transientStore forgets when the program ends.
type transientStore struct {
	updating sync.Mutex
	files    sync.Map
}

func (s *transientStore) Load(name string, value any) error {
	if data, ok := s.files.Load(name); ok {
		return json.Unmarshal(data.([]byte), value)
	}
	return nil
}

func (s *transientStore) Update(name string, value any, change func() error) error {
	s.updating.Lock()
	defer s.updating.Unlock()
	if err := s.Load(name, value); err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	data, err := json.Marshal(value)
	if err == nil {
		s.files.Store(name, data)
	}
	return err
}
