package gate

import (
	"context"
	"encoding/json"
	"maps"
	"sync"
	"time"

	"labhand/schema"
)

// A finished read is kept for lab_job, and for a repeat of its call, only this long.
const keepJobsFor = 15 * time.Minute

// job is work that goes on whether or not its caller waits: a read, or a claimed change.
type job struct {
	id, caller, tool string
	gate             *Gate
	// key is set for a read that has outlived its call. A call with the same key joins it.
	key     string
	started time.Time
	cancel  context.CancelFunc // nil for a change

	done     chan struct{}
	result   json.RawMessage
	err      error
	finished time.Time

	mu       sync.Mutex
	progress string
	changed  chan struct{} // closed and replaced on progress
}

func newJob(id, tool string, a *attempt) *job {
	return &job{id: id, gate: a.gate, caller: a.Caller, tool: tool, started: time.Now(), done: make(chan struct{}), changed: make(chan struct{})}
}

func (j *job) report(message string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	close(j.changed)
	j.progress, j.changed = schema.Cut(message, 200), make(chan struct{})
}

func (j *job) status() (progress string, changed <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.progress, j.changed
}

func (j *job) finish(result json.RawMessage, err error) {
	j.result, j.err, j.finished = result, err, time.Now()
	close(j.done)
}

func (j *job) ended() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// wait passes progress on until the job ends, which it reports, or the caller's time is up.
func (j *job) wait(ctx context.Context, a *attempt) bool {
	deadline, told := a.deadline(), ""
	for {
		progress, changed := j.status()
		if a.Progress != nil && progress != told {
			a.Progress(progress)
			told = progress
		}
		select {
		case <-j.done:
			return true
		case <-changed:
		case <-deadline:
			return j.ended()
		case <-ctx.Done():
			return false
		}
	}
}

func (j *job) stillRunning() error {
	progress, _ := j.status()
	return stillRunning(j.id, j.tool, j.started, progress)
}

func stillRunning(id, tool string, since time.Time, progress string) error {
	if progress != "" {
		progress = " (" + progress + ")"
	}
	return schema.Errorf(schema.Running, "%s goes on as job %s, %s so far%s", tool, id, schema.Duration(time.Since(since).Round(time.Second)), progress).
		Hint("Wait for it with %s id=%s", JobTool, id)
}

// jobs are this process's jobs.
type jobs struct {
	mu      sync.Mutex
	byID    map[string]*job
	stopped bool
	reads   sync.WaitGroup
}

// start runs work as a job, counted in group, unless the gate is closing.
func (js *jobs) start(j *job, group *sync.WaitGroup, work func()) error {
	js.mu.Lock()
	defer js.mu.Unlock()
	if js.stopped {
		return schema.Errorf(schema.Unavailable, "labhand is shutting down")
	}
	if js.byID == nil {
		js.byID = map[string]*job{}
	}
	js.byID[j.id] = j
	j.gate.busy.Add(1)
	group.Go(func() {
		defer j.gate.busy.Add(-1)
		work()
	})
	return nil
}

func (js *jobs) get(id string) *job {
	js.mu.Lock()
	defer js.mu.Unlock()
	return js.byID[id]
}

func (js *jobs) forget(id string) {
	js.mu.Lock()
	defer js.mu.Unlock()
	delete(js.byID, id)
}

// setKey makes a read joinable, or with an empty key no longer so.
func (js *jobs) setKey(j *job, key string) {
	js.mu.Lock()
	defer js.mu.Unlock()
	j.key = key
}

func (js *jobs) withKey(key string) *job {
	js.mu.Lock()
	defer js.mu.Unlock()
	maps.DeleteFunc(js.byID, func(_ string, j *job) bool { return j.ended() && time.Since(j.finished) > keepJobsFor })
	for _, j := range js.byID {
		if j.key == key {
			return j
		}
	}
	return nil
}

// stop refuses new jobs, and cancels the reads and waits for them, so that they leave no child behind.
func (js *jobs) stop() {
	js.mu.Lock()
	js.stopped = true
	for _, j := range js.byID {
		if j.cancel != nil {
			j.cancel()
		}
	}
	js.mu.Unlock()
	js.reads.Wait()
}
