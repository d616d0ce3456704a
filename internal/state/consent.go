package state

import (
	"context"
	"slices"
	"time"

	"labhand/schema"
)

// Answer is a person's decision on a request.
type Answer struct {
	Approve  bool
	Approver string
	// Code is the TOTP code that approving a critical request needs.
	Code     string
	Reason   string
	InClient bool
}

// Decide records one answer to several requests, with one code. If one of them can't be answered,
// none is. record is called before each approval takes effect, and can refuse it. An approval can
// be taken back until its change is claimed.
func (s *Store) Decide(ids []string, answer Answer, record func(*Request) error) (requests []*Request, err error) {
	err = s.locked(func() error {
		needsCode := false
		for _, id := range ids {
			r, err := byID(id, s.load)
			if err != nil {
				return err
			}
			if slices.ContainsFunc(requests, func(other *Request) bool { return other.ID == r.ID }) {
				continue
			}
			if requests = append(requests, r); !r.Open() {
				return schema.Errorf(schema.Conflict, "request %s is %s", r.ID, r.Standing())
			}
			needsCode = needsCode || answer.Approve && r.Status == Pending && r.Tier == schema.TierCritical
		}
		if needsCode {
			if err := s.useCode(answer.Code); err != nil {
				return err
			}
		}
		for _, r := range requests {
			if err := s.answer(r, answer, record); err != nil {
				return err
			}
		}
		return nil
	})
	return requests, err
}

func (s *Store) answer(r *Request, answer Answer, record func(*Request) error) error {
	if answer.Approve && r.Status == Approved {
		return nil
	}
	r.Decided, r.Approver, r.InClient = s.Now(), answer.Approver, answer.InClient
	if answer.Approve {
		r.Status, r.Expires, r.Note = Approved, s.Now().Add(ApprovedFor), answer.Reason
	} else {
		r.Status, r.Expires, r.Reason = Denied, time.Time{}, answer.Reason
	}
	if err := record(r); err != nil {
		return err
	}
	return s.save(r)
}

// Standing is the status with its reason, to follow "the request is".
func (r *Request) Standing() string {
	switch {
	case r.Status == Claimed:
		return "running"
	case r.Reason != "":
		return string(r.Status) + ": " + r.Reason
	default:
		return string(r.Status)
	}
}

// Withdraw voids a request that has not run, and returns it as it then is.
func (s *Store) Withdraw(ctx context.Context, id, reason string) (r *Request, err error) {
	err = s.lockedUntil(ctx, func() error {
		if r, err = byID(id, s.load); err != nil || !r.Open() {
			return err
		}
		r.Status, r.Reason, r.Finished = Void, reason, s.Now()
		return s.lapse(r)
	})
	return r, err
}

// Fail uses an approval up on an attempt that could not begin, and returns the request as it then is.
func (s *Store) Fail(ctx context.Context, id string, failure *schema.Error) (*Request, error) {
	return s.edit(ctx, id, func(r *Request) bool {
		if r.Status != Approved {
			return false
		}
		r.Status, r.Error, r.Finished, r.Expires = Failed, failure, s.Now(), time.Time{}
		return true
	})
}

// Deliver notes that the caller has been told how a request ended.
func (s *Store) Deliver(ctx context.Context, id string) error {
	_, err := s.edit(ctx, id, func(r *Request) bool {
		changed := !r.Delivered
		r.Delivered = true
		return changed
	})
	return err
}
