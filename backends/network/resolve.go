package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"

	"labhand/backends/dns"
	"labhand/backends/machine"
	"labhand/schema"
)

// Target is a host with the address that passed the scope check. Only Resolve makes one, and all
// that sends a packet to a host needs one.
type Target struct {
	Host
	address netip.Addr
}

// Address is the address that was checked.
func (t Target) Address() netip.Addr { return t.address }

// Resolve looks a host up once, shows it to the rules, and picks its first address that is in scope.
func (c *Client) Resolve(ctx context.Context, host Host, use Use) (Target, error) {
	targets, err := c.resolveAll(ctx, host, use)
	if err != nil {
		return Target{}, err
	}
	return targets[0], nil
}

// resolveAll is Resolve for every address that is in scope. There is at least one.
func (c *Client) resolveAll(ctx context.Context, host Host, use Use) (targets []Target, _ error) {
	addresses, err := c.addressesOf(ctx, host)
	object := schema.Object{Name: host.String()}
	for _, address := range addresses {
		if !host.IsAddress() {
			object.Aliases = append(object.Aliases, address.String())
		}
	}
	if err := cmp.Or(schema.Touch(ctx, object), err); err != nil {
		return nil, err
	}
	for _, address := range addresses {
		if c.allow(address, use) == nil {
			targets = append(targets, Target{host, address})
		}
	}
	switch {
	case len(targets) == 0 && host.IsAddress():
		return nil, c.allow(addresses[0], use)
	case len(targets) == 0:
		return nil, fmt.Errorf("%s: %w", host, c.allow(addresses[0], use))
	case host.odd:
		return nil, schema.Errorf(schema.Invalid, "that spelling of an address is ambiguous").Hint("If you mean %s, write it so", host)
	}
	return targets, nil
}

// addressesOf gives at least one address, IPv4 first.
func (c *Client) addressesOf(ctx context.Context, host Host) ([]netip.Addr, error) {
	if host.IsAddress() {
		return []netip.Addr{host.address}, nil
	}
	lookUp := c.askSystem
	if len(c.config.DNS) > 0 {
		lookUp = c.askConfigured
	}
	addresses, err := lookUp(ctx, host.name)
	if err == nil && len(addresses) == 0 {
		err = schema.Errorf(schema.NotFound, "DNS has no address for %s", host)
	}
	for i := range addresses {
		addresses[i] = addresses[i].Unmap()
	}
	schema.Sort(addresses, netip.Addr.Compare)
	return addresses, err
}

// system also knows /etc/hosts and the search domains.
func (c *Client) system() *net.Resolver { return &net.Resolver{PreferGo: true, Dial: c.dial} }

func (c *Client) askSystem(ctx context.Context, name string) ([]netip.Addr, error) {
	addresses, err := c.system().LookupNetIP(ctx, "ip", name)
	switch {
	case err == nil:
		return addresses, nil
	case noSuchName(err): // mDNS may know what DNS does not
		return machine.SystemAddresses(ctx, name), nil
	case strings.HasSuffix(err.Error(), "server misbehaving"): // Go's words for both
		return nil, schema.Errorf(schema.Unavailable, "the system's DNS answered REFUSED or SERVFAIL for %s", name)
	default:
		return nil, schema.Errorf(schema.Unavailable, "the system's DNS gave no answer: %w", err)
	}
}

func noSuchName(err error) bool {
	e, ok := errors.AsType[*net.DNSError](err)
	return ok && e.IsNotFound
}

func (c *Client) askConfigured(ctx context.Context, name string) ([]netip.Addr, error) {
	answers, errs := schema.Map(ctx, 2, []string{"A", "AAAA"}, func(ctx context.Context, recordType string) (dns.Answer, error) {
		return c.firstAnswer(ctx, name, recordType)
	})
	var addresses []netip.Addr
	for _, value := range slices.Concat(answers[0].Values, answers[1].Values) {
		if address, err := netip.ParseAddr(value); err == nil {
			addresses = append(addresses, address)
		}
	}
	// A server without an upstream refuses the type that it has no record of.
	if len(addresses) > 0 || answers[0].Status == dns.NXDomain {
		return addresses, nil
	}
	return nil, cmp.Or(errs...)
}

// firstAnswer asks the configured servers in turn, until one says something about the name.
func (c *Client) firstAnswer(ctx context.Context, name, recordType string) (dns.Answer, error) {
	var faults []string
	for _, server := range c.Servers() {
		answer, err := c.Ask(ctx, server, name, recordType)
		if answer.Conclusive() {
			return answer, nil
		}
		if err != nil {
			answer.Status = Why(err)
		}
		faults = append(faults, server.Name+": "+answer.Status)
	}
	return dns.Answer{}, schema.Errorf(schema.Unavailable, "no server of network.dns could look up %s (%s)", name, strings.Join(faults, ", "))
}

// NameOf is an address's name in DNS, or empty if it has none.
func (c *Client) NameOf(ctx context.Context, address netip.Addr) (name string, err error) {
	var answer dns.Answer
	if len(c.config.DNS) > 0 {
		answer, err = c.firstAnswer(ctx, address.String(), "PTR")
	} else if answer.Values, err = c.system().LookupAddr(ctx, address.String()); noSuchName(err) {
		err = nil
	}
	if len(answer.Values) == 0 {
		return "", err
	}
	return strings.TrimSuffix(answer.Values[0], "."), nil
}

// Servers lists the configured DNS servers, by name.
func (c *Client) Servers() []dns.Server {
	var servers []dns.Server
	for _, name := range slices.Sorted(maps.Keys(c.config.DNS)) {
		servers = append(servers, dns.Server{Name: name, Address: c.config.DNS[name].AddrPort})
	}
	return servers
}

// Ask puts one question to a configured or a system server.
func (c *Client) Ask(ctx context.Context, server dns.Server, name, recordType string) (dns.Answer, error) {
	return dns.Ask(ctx, c.dial, server, name, recordType)
}
