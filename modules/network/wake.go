package network

import (
	"context"
	"encoding/hex"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"labhand/backends/network"
	"labhand/schema"
)

type wakeInput struct {
	MAC     string `json:"mac" arg:"required"`
	Network string `json:"network" help:"Default all"`
}

type waking struct {
	mac        net.HardwareAddr
	broadcasts []netip.Addr
}

type woken struct {
	Changed bool     `json:"changed"`
	MAC     string   `json:"mac"`
	SentTo  []string `json:"sent_to"`
	Note    string   `json:"note"`
}

func parseMAC(text string) (net.HardwareAddr, error) {
	mac, err := hex.DecodeString(strings.NewReplacer(":", "", "-", "", ".", "").Replace(strings.TrimSpace(text)))
	// Without its dots, 192.168.100.200 would pass.
	if _, notAddress := netip.ParseAddr(strings.TrimSpace(text)); err != nil || len(mac) != 6 || notAddress == nil {
		return nil, schema.Errorf(schema.Invalid, "%q is not a MAC address such as 00:00:5e:00:53:01", schema.Cut(text, 40)).
			Hint("lab_find gives the MAC of a known device")
	}
	return mac, nil
}

func planWake(_ context.Context, r reader, in wakeInput) (plan schema.Plan[waking], err error) {
	mac, err := parseMAC(in.MAC)
	if err != nil {
		return plan, err
	}
	a, err := pick(r, in.Network)
	if err != nil {
		return plan, err
	}
	broadcasts, err := network.Broadcasts(a.subnets)
	if err != nil {
		return plan, err
	}
	if len(broadcasts) == 0 {
		return plan, schema.Errorf(schema.Conflict, "this machine has no IPv4 broadcast address in %s", joined(a.subnets)).
			Hint("Wake-on-LAN does not cross routers, and needs the whole subnet in network.networks")
	}
	// Rules may know the device by its name or address, so an unreadable baseline stops the plan.
	known, err := r.known()
	object, who := schema.Object{Name: mac.String(), ID: joined(broadcasts)}, mac.String()
	for _, d := range known {
		if d.MAC == object.Name {
			if object.Aliases = append(object.Aliases, d.aliases()...); d.Name != "" {
				who = fmt.Sprintf("%s (%s)", d.MAC, d.Name)
			}
		}
	}
	return schema.Plan[waking]{
		Summary: fmt.Sprintf("Wake %s with a packet to %s", who, joined(broadcasts)),
		Objects: []schema.Object{object}, Data: waking{mac, broadcasts},
	}, err
}

func wake(ctx context.Context, b backend, w waking) (woken, error) {
	result := woken{Changed: true, MAC: w.mac.String(), Note: "The packet has no reply, so whether the machine woke is not known."}
	for _, broadcast := range w.broadcasts {
		if err := b.Wake(ctx, w.mac, broadcast); err != nil {
			return result, fmt.Errorf("sent to %d of %d subnets: %w", len(result.SentTo), len(w.broadcasts), err)
		}
		result.SentTo = append(result.SentTo, broadcast.String())
	}
	return result, nil
}
