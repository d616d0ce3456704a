package state

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"syscall"
	"time"

	"labhand/schema"
)

// Outstanding returns the request that a repeated call is about: one that is approved or running,
// or that ended without the caller hearing of it, or was just denied. target may be empty.
func (s *Store) Outstanding(callKey, target string) (request *Request, err error) {
	related, err := s.look(indexDir, func(_, key string) bool { return key == callKey })
	for _, r := range related {
		if (r.Target == target || target == "" && !r.TargetNamed) && (r.Status == Approved || r.answers(s.Now())) {
			request = r
		}
	}
	return request, err
}

// Submission is a planned change, and what the rules say about it.
type Submission struct {
	Request Request
	// Difference says how this plan differs from that of an open request for the same call, if it does.
	Difference func(*Request) string
	// ChangeKeys are those of the request and of its steps. A recent denial of any stands.
	ChangeKeys []string
	// Auto is set when it may run without approval, as long as no quota is used up.
	Auto   bool
	Quotas []Quota
	// Only, if set, is the id of the approved request to claim. No other is claimed or made.
	Only       string
	MaxPending int
}

// Admission is what became of a submission.
type Admission struct {
	Request *Request
	// Claim is set if this process, and no other, now has to run the change.
	Claim *Claim
	// New is set for a pending request that the operator has not been told of.
	New bool
	// UsedUp is the quota that turned an automatic change into a request.
	UsedUp *Quota
}

// Submit claims a change if it is approved or needs no approval, and otherwise files it as
// pending. It is atomic across processes.
func (s *Store) Submit(ctx context.Context, sub Submission) (admission Admission, err error) {
	defer s.tidy()
	err = s.lockedUntil(ctx, func() error {
		active, err := s.load(indexDir, every)
		if err != nil {
			return err
		}
		existing, err := s.match(sub, active)
		if err != nil {
			return err
		}
		admission.Request = existing
		if existing != nil && !existing.Open() {
			return nil
		}
		if existing == nil {
			s.fillReserve()
			fresh := sub.Request
			fresh.ID, fresh.Status, fresh.Created, fresh.Expires = NewID(), Pending, s.Now(), s.Now().Add(PendingFor)
			admission.Request = &fresh
		}
		runs := admission.Request.Status == Approved
		if !runs && sub.Auto && sub.Only == "" {
			if admission.UsedUp, err = s.spend(sub.Quotas); err != nil {
				return err
			}
			runs = admission.UsedUp == nil
		}
		switch {
		case runs:
			admission.Claim, err = s.claim(admission.Request, existing != nil)
		case existing == nil:
			admission.New, err = true, s.file(admission.Request, active, sub.MaxPending)
		}
		return err
	})
	return admission, err
}

// match finds the request that a submission repeats, and voids those that it has overtaken.
func (s *Store) match(sub Submission, active []*Request) (found *Request, err error) {
	if sub.Only != "" {
		if found, err = byID(sub.Only, s.load); err != nil {
			return nil, err
		}
		return found, s.voidIfDifferent(found, sub)
	}
	for _, r := range active {
		repeated := r.CallKey == sub.Request.CallKey && r.Target == sub.Request.Target
		if repeated {
			if err := s.voidIfDifferent(r, sub); err != nil {
				return nil, err
			}
		}
		switch {
		case !r.active(s.Now()):
			s.dropFromIndex(r.fileName())
		case repeated, found == nil && r.Status == Denied && slices.Contains(sub.ChangeKeys, r.ChangeKey):
			found = r
		}
	}
	return found, nil
}

func (s *Store) voidIfDifferent(r *Request, sub Submission) error {
	if !r.Open() {
		return nil
	}
	difference := sub.Difference(r)
	if difference == "" {
		return nil
	}
	r.Status, r.Reason, r.Finished = Void, "what it would do is no longer what was shown: "+difference, s.Now()
	return s.lapse(r)
}

func (s *Store) file(r *Request, active []*Request, maxPending int) error {
	waiting := slices.DeleteFunc(active, func(other *Request) bool { return other.Status != Pending || other.Caller != r.Caller })
	if len(waiting) >= maxPending {
		return schema.Errorf(schema.Denied, "%s of yours already wait for the operator, which is the limit (limits.pending)", schema.Count(len(waiting), "request")).
			Hint("Ask again once they are answered")
	}
	return s.save(r)
}

// Claim is the right and the duty to run one change. It ends with Finish or Release.
type Claim struct {
	store   *Store
	request Request
	before  *Request // nil if the claim made the record
	hold    *os.File
}

func (s *Store) claim(r *Request, existed bool) (*Claim, error) {
	c := &Claim{store: s}
	if existed {
		c.before = new(*r)
	}
	err := s.withReserve(func() (err error) {
		if err = os.MkdirAll(s.path("requests"), 0o700); err == nil {
			c.hold, err = os.OpenFile(s.holdPath(r.ID), os.O_RDWR|os.O_CREATE, 0o600)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	r.Status, r.Expires = Claimed, time.Time{}
	c.request = *r
	if err = flock(c.hold, syscall.LOCK_EX); err == nil {
		err = s.save(r)
	}
	if err != nil {
		c.drop()
		return nil, err
	}
	return c, nil
}

func (c *Claim) drop() {
	_ = os.Remove(c.hold.Name())
	_ = c.hold.Close()
}

// Record saves how far a plan's steps have come.
func (c *Claim) Record(steps []Step) error {
	c.request.Steps = steps
	return c.store.save(&c.request)
}

// Finish records how the change ended. It waits for the lock for as long as it takes, since the outcome would be lost.
func (c *Claim) Finish(result json.RawMessage, undo *schema.Call, failure *schema.Error) error {
	defer c.drop()
	return c.store.lockedUntil(context.Background(), func() error {
		c.request.Status, c.request.Finished, c.request.Result, c.request.Undo, c.request.Error = Done, c.store.Now(), result, undo, failure
		return c.store.save(&c.request)
	})
}

// Release gives up a claim whose change has not begun, so that its approval is not lost.
func (c *Claim) Release() error {
	defer c.drop()
	return c.store.locked(func() error {
		if c.before != nil {
			return c.store.save(c.before)
		}
		defer c.store.dropFromIndex(c.request.fileName())
		return errors.Join(os.Remove(c.store.requestPath(&c.request)), syncDir(c.store.path("requests")))
	})
}
