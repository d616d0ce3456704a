package state

import (
	"crypto/rand"
	"encoding/json"
	"time"

	"labhand/schema"
)

// How long the stages of a request last.
const (
	PendingFor  = 12 * time.Hour
	ApprovedFor = time.Hour
	// resultFor is how long repeating a call gives a result that the caller has not seen yet.
	// Later than that, the same call is treated as a new request.
	resultFor = time.Hour
	// denialFor is how long a denial that the caller has heard keeps it from asking again.
	denialFor = 10 * time.Minute
	keepFor   = 7 * 24 * time.Hour
)

// Status is the stage that a request has reached.
type Status string

// A change goes pending, approved, claimed, done. The other stages are dead ends.
const (
	Pending  Status = "pending"
	Approved Status = "approved"
	Claimed  Status = "claimed"
	Done     Status = "done"
	Failed   Status = "failed" // approved, and then it could not begin
	Denied   Status = "denied"
	Expired  Status = "expired"
	Void     Status = "void" // withdrawn, or overtaken by a change in the lab or in the rules
)

// Request is the one record that follows a change.
type Request struct {
	ID     string      `json:"id"`
	Status Status      `json:"status"`
	Caller string      `json:"caller"`
	Tool   string      `json:"tool"`
	Tier   schema.Tier `json:"tier"`
	// Arguments are whole and not redacted, since the change is planned from them again.
	Arguments   json.RawMessage `json:"arguments"`
	Target      string          `json:"target"`
	TargetNamed bool            `json:"target_named,omitempty"`
	Summary     string          `json:"summary"`
	Objects     []schema.Object `json:"objects,omitempty"`
	Shown
	// Steps are those of a lab_plan.
	Steps []Step `json:"steps,omitempty"`
	// CallKey is a hash of the caller, tool and arguments. ChangeKey is one too, with each name
	// replaced by what it resolves to.
	CallKey   string `json:"call_key"`
	ChangeKey string `json:"change_key,omitempty"`
	// Binding is a hash of all that the approver is shown. Without BindsAll, as in requests from
	// before plans had details, it is one of the tier, the target and the objects' identities.
	Binding     string `json:"binding"`
	BindsAll    bool   `json:"binds_all,omitempty"`
	ResultBytes int    `json:"result_bytes"`
	// Sources are part of Binding, and are kept to say which of them has changed.
	Sources []schema.Object `json:"sources,omitempty"`

	Created  time.Time `json:"created"`
	Expires  time.Time `json:"expires,omitzero"`
	Decided  time.Time `json:"decided,omitzero"`
	Approver string    `json:"approver,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	// Note is what the approver said with a yes.
	Note string `json:"note,omitempty"`
	// InClient is set when the answer came through the caller's own client.
	InClient bool `json:"in_client,omitempty"`

	Finished time.Time       `json:"finished,omitzero"`
	Result   json.RawMessage `json:"result,omitempty"`
	Error    *schema.Error   `json:"error,omitempty"`
	Undo     *schema.Call    `json:"undo,omitempty"`
	// Delivered is set once the caller has been told how it ended.
	Delivered bool `json:"delivered,omitempty"`

	// justExpired is set while its file still says that it is open.
	justExpired bool
}

// Step returns a request for one change in the form of a lab_plan's step.
func (r *Request) Step() Step {
	return Step{Tool: r.Tool, Tier: r.Tier, Target: r.Target, Arguments: r.Arguments, Summary: r.Summary, Objects: r.Objects, Shown: r.Shown, Binding: r.Binding, Sources: r.Sources}
}

// Open reports whether the request may still run.
func (r *Request) Open() bool { return r.Status == Pending || r.Status == Approved }

// answers reports whether repeating the call should give this request's outcome, not start another.
func (r *Request) answers(now time.Time) bool {
	switch r.Status {
	case Claimed:
		return true
	case Done, Failed:
		return !r.Delivered && now.Sub(r.Finished) < resultFor
	case Denied:
		return !r.Delivered && now.Sub(r.Decided) < PendingFor || !r.InClient && now.Sub(r.Decided) < denialFor
	default:
		return false
	}
}

// active reports whether a repeat of the call has to know of the request.
func (r *Request) active(now time.Time) bool { return r.Open() || r.answers(now) }

// NewID returns an id for a request or a job: short enough to type, with no look-alike characters.
func NewID() string {
	const letters = "abcdefghjkmnpqrstuvwxyz"
	const alphabet = letters + "23456789"
	id := make([]byte, 8)
	_, _ = rand.Read(id)
	for i, b := range id {
		id[i] = alphabet[int(b)%len(alphabet)]
		if i == 0 {
			id[i] = letters[int(b)%len(letters)] // so that no client takes it for a number
		}
	}
	return string(id)
}
