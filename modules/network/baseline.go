package network

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"labhand/schema"
)

// The baseline's format is documented, and stays readable for ever.
const (
	baselineFile   = "network-baseline.json"
	baselineFormat = 1
)

type baseline struct {
	Format  int      `json:"format"`
	Devices []device `json:"devices"`
}

// device is a MAC at an address. One with several addresses has an entry for each.
type device struct {
	MAC     string     `json:"mac"`
	Address netip.Addr `json:"address"`
	Name    string     `json:"name,omitempty"`
	Vendor  string     `json:"vendor,omitempty"`
	Saved   time.Time  `json:"saved,omitzero"`
}

// aliases are the device's names other than its MAC.
func (d device) aliases() []string {
	if d.Name == "" {
		return []string{d.Address.String()}
	}
	return []string{d.Address.String(), d.Name}
}

// check also brings MACs that were added by hand into the stored form.
func (b *baseline) check() error {
	if b.Format > baselineFormat {
		return schema.Errorf(schema.Conflict, "%s has format %d, from a newer labhand", baselineFile, b.Format)
	}
	for i, d := range b.Devices {
		mac, err := parseMAC(d.MAC)
		if err != nil || !d.Address.IsValid() {
			return schema.Errorf(schema.Failed, "device %d of %s needs a mac and an address", i+1, baselineFile)
		}
		b.Devices[i].MAC = mac.String()
	}
	return nil
}

func (b backend) known() ([]device, error) {
	var saved baseline
	if err := b.store.Load(baselineFile, &saved); err != nil {
		return nil, err
	}
	return saved.Devices, saved.check()
}

func hasMAC(devices []device, mac string) bool {
	return slices.ContainsFunc(devices, func(d device) bool { return d.MAC == mac })
}

// without lists the devices whose MAC is not among the others.
func without(devices, others []device) []device {
	return slices.DeleteFunc(slices.Clone(devices), func(d device) bool { return hasMAC(others, d.MAC) })
}

type baselineInput struct {
	Network string `json:"network" help:"A configured name or a CIDR. Default all"`
}

type baselineSaved struct {
	Changed   bool             `json:"changed"`
	Devices   int              `json:"devices"`
	Added     []deviceRow      `json:"added"`
	Forgotten []deviceRow      `json:"forgotten"`
	Skipped   []schema.Skipped `json:"skipped,omitempty"`
}

// planBaseline leaves the sweep to the apply step: an approval that was bound to the devices
// would be void whenever a phone went to sleep.
func planBaseline(_ context.Context, r reader, in baselineInput) (schema.Plan[area], error) {
	if !r.Raw() {
		return schema.Plan[area]{}, schema.Errorf(schema.Denied, "devices are known by MAC, which nmap sees only with raw packets").Hint(gainRaw)
	}
	a, err := sweepable(r, in.Network)
	if err != nil {
		return schema.Plan[area]{}, err
	}
	known, err := r.known()
	known = slices.DeleteFunc(known, func(d device) bool { return !a.holds(d.Address) })
	var details []schema.Detail
	if len(known) > 0 {
		details = []schema.Detail{{Title: "Saved devices, each forgotten unless it answers", Lines: schema.Each(known, func(d device) string {
			return d.MAC + " " + strings.Join(d.aliases(), " ")
		})}}
	}
	return schema.Plan[area]{
		Summary: fmt.Sprintf("Sweep %s (%s) and save the devices that answer as the known ones, in place of %s",
			strings.Join(schema.NamesOf(a.objects), ", "), joined(a.subnets), schema.Count(len(known), "saved device")),
		Objects: a.objects, Details: details, Data: a,
		Unseen: []string{"Which devices answer is known only after the sweep. Each then counts as known."},
	}, err
}

func saveBaseline(ctx context.Context, b backend, a area) (baselineSaved, error) {
	s, err := sweep(ctx, b, a)
	if err != nil {
		return baselineSaved{}, schema.Unsent(err)
	}
	found := slices.DeleteFunc(slices.Clone(s.devices), func(d device) bool { return d.MAC == "" })
	switch {
	case !s.complete:
		return baselineSaved{}, schema.Errorf(schema.Failed, "the sweep ran out of time, so nothing was saved")
	case len(found) == 0:
		return baselineSaved{}, schema.Errorf(schema.Conflict, "no device with a MAC answered, so nothing was saved").Hint("MACs can't be seen through a router")
	case len(found) < len(s.devices):
		s.skipped = append(s.skipped, schema.Skipped{Source: schema.Count(len(s.devices)-len(found), "device"), Reason: "a MAC can't be seen through a router."})
	}
	result := baselineSaved{Devices: len(found), Skipped: s.skipped}
	var saved baseline
	err = b.store.Update(baselineFile, &saved, func() error {
		if err := saved.check(); err != nil {
			return err
		}
		before := saved.Devices
		after := slices.DeleteFunc(slices.Clone(before), func(d device) bool { return a.holds(d.Address) })
		for _, d := range found {
			// A name outlasts a DNS outage.
			if i := slices.IndexFunc(before, func(old device) bool { return old.MAC == d.MAC }); i >= 0 && d.Name == "" {
				d.Name = before[i].Name
			}
			d.Saved = time.Now().UTC().Truncate(time.Second)
			after = append(after, d)
		}
		schema.Sort(after, func(a, b device) int { return a.Address.Compare(b.Address) })
		for _, d := range without(after, before) {
			result.Added = append(result.Added, d.row(""))
		}
		for _, d := range without(before, after) {
			result.Forgotten = append(result.Forgotten, d.row(""))
		}
		result.Changed = !slices.EqualFunc(before, after, func(a, b device) bool { return a.row("") == b.row("") })
		saved = baseline{baselineFormat, after}
		return nil
	})
	return result, err
}

func joined[T fmt.Stringer](items []T) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = item.String()
	}
	return strings.Join(words, ", ")
}

func lookupDevices(_ context.Context, r reader, query string) (schema.Report, error) {
	known, err := r.known()
	if err != nil {
		return schema.Report{}, err
	}
	if mac, err := parseMAC(query); err == nil {
		query = mac.String()
	}
	var report schema.Report
	for _, d := range known {
		address := d.Address.String()
		short, _, _ := strings.Cut(d.Name, ".")
		exact := query == d.MAC || query == address || d.Name != "" && (strings.EqualFold(query, d.Name) || strings.EqualFold(query, short))
		if !exact && !schema.Contains(d.Name, query) && !schema.Contains(d.Vendor, query) {
			continue
		}
		match := schema.Match{Kind: "device", Name: d.Name, Exact: exact, Next: []schema.Call{schema.Next("net_ping", "target", address)}}
		if d.Name == "" {
			match.Name = address
		}
		match.Facts = strings.TrimSpace(fmt.Sprintf("known at %s with MAC %s %s", address, d.MAC, d.Vendor))
		if !d.Saved.IsZero() {
			match.Facts += ", as of " + d.Saved.Local().Format(time.DateOnly)
		}
		report.Matches = append(report.Matches, match)
	}
	return report, nil
}
