package state

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strings"
	"syscall"

	"labhand/schema"
)

// A request's file is <id>.<call key>.json, so that either finds it without opening the others.
// It is replaced whole, so reading needs no lock.
func (r *Request) fileName() string { return r.ID + "." + r.CallKey + ".json" }

func (s *Store) requestPath(r *Request) string { return s.path("requests", r.fileName()) }

// save writes a request. Only the holder of its claim may do so without the store's lock.
func (s *Store) save(r *Request) error {
	active := r.active(s.Now())
	if active {
		if err := s.addToIndex(r); err != nil {
			return err
		}
	}
	err := s.writeJSON(s.requestPath(r), r)
	if err == nil && !active {
		s.dropFromIndex(r.fileName())
	}
	return err
}

type filter func(id, callKey string) bool

func every(string, string) bool { return true }

// read returns the requests that a directory names and whose id and call key pass, oldest first.
func (s *Store) read(dir string, wanted filter) ([]*Request, error) {
	entries, err := os.ReadDir(s.path(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var requests []*Request
	for _, entry := range entries {
		parts := strings.Split(entry.Name(), ".")
		if len(parts) != 3 || parts[2] != "json" || !wanted(parts[0], parts[1]) {
			continue
		}
		r := &Request{}
		if err := readJSON(s.path("requests", entry.Name()), r); err != nil {
			slog.Warn("a request that can't be read is passed over, and will not run", "file", entry.Name(), "error", err)
		}
		if r.ID != parts[0] {
			continue
		}
		if r.Open() && s.Now().After(r.Expires) {
			r.Status, r.Finished, r.justExpired = Expired, r.Expires, true
		}
		requests = append(requests, r)
	}
	schema.Sort(requests, func(a, b *Request) int { return a.Created.Compare(b.Created) })
	return requests, nil
}

// load is read for a caller that holds the lock. It also ends the requests that have expired, or whose process has died.
func (s *Store) load(dir string, wanted filter) ([]*Request, error) {
	if err := s.buildIndex(); err != nil {
		return nil, err
	}
	requests, err := s.read(dir, wanted)
	for _, r := range requests {
		if s.orphaned(r) {
			s.settle(r)
		} else if r.justExpired {
			_ = s.lapse(r) // it is expired for every reader all the same
		}
	}
	return requests, err
}

// look is load for a caller that does not hold the lock. It takes it only if there is something to write.
func (s *Store) look(dir string, wanted filter) (requests []*Request, err error) {
	if err := s.prepare(); err != nil {
		return nil, err
	}
	if exists(s.path(dir)) {
		if requests, err = s.read(dir, wanted); err != nil || !slices.ContainsFunc(requests, func(r *Request) bool { return r.justExpired || s.orphaned(r) }) {
			return requests, err
		}
	} else if !exists(s.path("requests")) {
		return nil, nil
	}
	err = s.locked(func() error {
		requests, err = s.load(dir, wanted)
		return err
	})
	return requests, err
}

func (s *Store) orphaned(r *Request) bool { return r.Status == Claimed && !held(s.holdPath(r.ID)) }

// lapse saves and audits a request that has ended with no answer or no attempt.
func (s *Store) lapse(r *Request) error {
	if err := s.save(r); err != nil {
		return err
	}
	r.justExpired = false
	_ = s.Audit(Entry{ // nothing has run, so nothing depends on the line
		Event: EventLapse, Caller: r.Caller, Tool: r.Tool, Tier: r.Tier, Target: r.Target, Summary: r.Summary, Request: r.ID, Decision: string(r.Status), Outcome: "ok", Error: r.Reason,
	})
	return nil
}

// settle ends a request whose process died while it ran.
func (s *Store) settle(r *Request) {
	// That process saved without the lock, so it may have come further between the reading of r and its death.
	var last Request
	if readJSON(s.requestPath(r), &last) == nil && last.ID == r.ID {
		*r = last
	}
	entry := Entry{
		Event: EventCall, Caller: r.Caller, Tool: r.Tool, Tier: r.Tier, Target: r.Target, Summary: r.Summary, Request: r.ID,
		Objects: schema.NamesOf(r.Objects), Approver: r.Approver, Applied: len(r.Steps) == 0,
	}
	r.Status, r.Finished = Done, s.Now()
	r.Error = schema.Errorf(schema.OutcomeUnknown, "labhand ended while request %s ran, so the change may or may not have been made", r.ID)
	if i := slices.IndexFunc(r.Steps, func(step Step) bool { return step.Status == StepRunning }); i >= 0 {
		step := &r.Steps[i]
		step.Status = StepUnknown
		entry.Tool, entry.Tier, entry.Target, entry.Summary, entry.Objects = step.Tool, step.Tier, step.Target, step.Summary, schema.NamesOf(step.Objects)
		entry.Step, entry.Applied = i+1, true
		r.Error = schema.Errorf(schema.OutcomeUnknown, "labhand ended while step %d of request %s ran. %s", i+1, r.ID, Progress(r.Steps))
	} else if len(r.Steps) > 0 {
		r.Error = schema.Errorf(schema.Failed, "labhand ended before it had finished request %s. %s", r.ID, Progress(r.Steps))
	}
	r.Error = r.Error.Hint("Check the state before asking for it again")
	if s.save(r) == nil {
		_ = os.Remove(s.holdPath(r.ID))
		entry.Outcome, entry.Error = string(r.Error.Code), r.Error.Message
		_ = s.Audit(entry)
	}
}

// The process that runs a request holds a lock on this file. Unlike a process id, that can't
// outlive it or be taken for another's.
func (s *Store) holdPath(id string) string { return s.path("requests", id+".running") }

func held(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	defer file.Close()
	defer unlock(file)
	return flock(file, syscall.LOCK_SH|syscall.LOCK_NB) != nil
}

// Requests lists the requests of the last seven days, oldest first.
func (s *Store) Requests() ([]*Request, error) { return s.look("requests", every) }

// Active lists the requests that have not ended, and some that just have. Its cost does not grow with the rest.
func (s *Store) Active() ([]*Request, error) { return s.look(indexDir, every) }

// Request returns the request with that id.
func (s *Store) Request(id string) (*Request, error) { return byID(id, s.look) }

func byID(id string, list func(dir string, wanted filter) ([]*Request, error)) (*Request, error) {
	id = strings.ToLower(strings.TrimSpace(id))
	for _, dir := range []string{indexDir, "requests"} {
		if found, err := list(dir, func(other, _ string) bool { return other == id }); err != nil {
			return nil, err
		} else if len(found) > 0 {
			return found[0], nil
		}
	}
	return nil, schema.Errorf(schema.NotFound, "no request has the id %q", schema.Cut(id, 40))
}

// edit lets change look at a request, and saves the request if change says so.
func (s *Store) edit(ctx context.Context, id string, change func(*Request) bool) (request *Request, err error) {
	err = s.lockedUntil(ctx, func() error {
		if request, err = byID(id, s.load); err != nil || !change(request) {
			return err
		}
		return s.save(request)
	})
	return request, err
}
