package state

import (
	"os"
	"slices"
	"time"
)

const quotaFile = "quotas.json"

// Quota is a rule's max for one target.
type Quota struct {
	Key    string
	Count  int
	Period time.Duration
}

// quotaUses has, for each key, the times at which its uses stop counting.
type quotaUses map[string][]time.Time

// take adds one use of each quota, up to the first that is used up. It returns that one.
func (uses quotaUses) take(quotas []Quota, now time.Time) *Quota {
	for key, times := range uses {
		if uses[key] = slices.DeleteFunc(times, func(t time.Time) bool { return !t.After(now) }); len(uses[key]) == 0 {
			delete(uses, key)
		}
	}
	for _, q := range quotas {
		if len(uses[q.Key]) >= q.Count {
			return &q
		}
		uses[q.Key] = append(uses[q.Key], now.Add(q.Period))
	}
	return nil
}

// Spend takes one use from a quota, and reports whether there was one left.
func (s *Store) Spend(quota Quota) (allowed bool, err error) {
	err = s.locked(func() error {
		usedUp, err := s.spend([]Quota{quota})
		allowed = usedUp == nil
		return err
	})
	return allowed, err
}

// Affords reports whether all the quotas could be spent now. It spends none.
func (s *Store) Affords(quotas []Quota) bool {
	uses := quotaUses{}
	return len(quotas) == 0 || readJSON(s.path(quotaFile), &uses) == nil && uses.take(quotas, s.Now()) == nil
}

// spend takes one use from every quota, or from none if one is used up. It returns that one.
func (s *Store) spend(quotas []Quota) (*Quota, error) {
	if len(quotas) == 0 {
		return nil, nil
	}
	uses := quotaUses{}
	if err := readJSON(s.path(quotaFile), &uses); err != nil {
		// With the counts lost, asking is the safe answer. They start again with the next change.
		return &quotas[0], os.Remove(s.path(quotaFile))
	}
	if usedUp := uses.take(quotas, s.Now()); usedUp != nil {
		return usedUp, nil
	}
	return nil, s.writeJSON(s.path(quotaFile), uses)
}
