package machine

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// addressPatience is how long one address of a name may take, when there is another to try.
const addressPatience = 3 * time.Second

// SystemAddresses asks this machine's name service for a host. It may know more than DNS and
// /etc/hosts, which are all that a static Go program reads: mDNS, WINS, or libvirt's guests.
func SystemAddresses(ctx context.Context, name string) (addresses []netip.Addr) {
	out, _ := Output(ctx, Local{}, "getent", "ahosts", "--", name) // without getent, or the name, there are none
	for line := range strings.Lines(string(out)) {
		first, _, _ := strings.Cut(line, " ")
		if address, err := netip.ParseAddr(first); err == nil && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// dialByName connects to a host by any name that the system knows.
func dialByName(ctx context.Context, dialer net.Dialer, network, address string) (conn net.Conn, err error) {
	name, port, _ := net.SplitHostPort(address)
	// A DNS server may be slow to disown a name of mDNS, or may wrongly claim it.
	multicast := strings.HasSuffix(strings.TrimSuffix(strings.ToLower(name), "."), ".local")
	if !multicast {
		if conn, err = dialer.DialContext(ctx, network, address); !errors.As(err, new(*net.DNSError)) {
			return conn, err
		}
	}
	addresses := SystemAddresses(ctx, name)
	if len(addresses) == 0 && multicast {
		if conn, err = dialer.DialContext(ctx, network, address); errors.As(err, new(*net.DNSError)) {
			err = errors.New("neither DNS nor the system knows the name; mDNS needs getent and nss-mdns")
		}
	}
	for i, at := range addresses {
		if dialer.Timeout = addressPatience; i == len(addresses)-1 {
			dialer.Timeout = 0
		}
		if conn, err = dialer.DialContext(ctx, network, net.JoinHostPort(at.String(), port)); err == nil {
			break
		}
	}
	return conn, err
}
