package linux

import (
	"cmp"
	"context"
	"encoding/hex"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Listener is a listening TCP socket, or a UDP socket that takes packets from anyone.
type Listener struct {
	Protocol string
	Address  netip.AddrPort
	// PID is 0 if no process that can be seen holds it.
	PID     int
	Process string
	Owner

	inode string
}

// Sockets is Listeners without their processes, which take far longer to find.
func (h *Host) Sockets(ctx context.Context) (listeners []Listener, _ error) {
	// These stay visible under ProcSubset=pid, which hides the link /proc/net.
	const tables = "/proc/self/net/"
	b, err := h.read(ctx, tables+"tcp", tables+"tcp6", tables+"udp", tables+"udp6")
	if err = cmp.Or(err, b.need(tables+"tcp")); err != nil {
		return nil, err
	}
	for _, file := range b.files {
		// A kernel without IPv6 has no such table, which is no error.
		if err := b.need(file.Path); err != nil {
			return nil, err
		}
		listeners = append(listeners, parseSockets(strings.TrimSuffix(strings.TrimPrefix(file.Path, tables), "6"), string(file.Data))...)
	}
	return listeners, nil
}

// Listeners lists the listeners in the host's own network namespace. seesAll says whether the
// account can see every process's sockets.
func (h *Host) Listeners(ctx context.Context) (listeners []Listener, seesAll bool, err error) {
	if listeners, err = h.Sockets(ctx); err != nil {
		return nil, false, err
	}
	holders, seesAll, err := h.socketHolders(ctx)
	if err != nil {
		return nil, false, err
	}
	var paths []string
	for i, l := range listeners {
		if listeners[i].PID = holders[l.inode]; listeners[i].PID != 0 {
			dir := "/proc/" + strconv.Itoa(listeners[i].PID)
			paths = append(paths, dir+"/comm", dir+"/cgroup")
		}
	}
	slices.Sort(paths)
	b, err := h.read(ctx, slices.Compact(paths)...)
	for i, l := range listeners {
		dir := "/proc/" + strconv.Itoa(l.PID)
		listeners[i].Process, listeners[i].Owner = b.text(dir+"/comm"), ownerOf(b.text(dir+"/cgroup"))
	}
	return listeners, seesAll, err
}

// socketHolders gives a process for each socket's inode: the first, which for a server with
// workers is their parent, but not systemd if the service that it listens for is running.
func (h *Host) socketHolders(ctx context.Context) (holders map[string]int, seesAll bool, err error) {
	links, err := h.machine.ReadLinks(ctx, "/proc/*/fd/*")
	holders = map[string]int{}
	for _, link := range links {
		number, _, _ := strings.Cut(strings.TrimPrefix(link.Path, "/proc/"), "/")
		pid, notPID := strconv.Atoi(number)
		if notPID != nil || link.Err != nil {
			continue
		}
		seesAll = seesAll || pid == 1
		if inode, ok := strings.CutPrefix(strings.TrimSuffix(string(link.Data), "]"), "socket:["); ok {
			if held := holders[inode]; held <= 1 || pid != 1 && pid < held {
				holders[inode] = pid
			}
		}
	}
	return holders, seesAll, err
}

func parseSockets(protocol, table string) []Listener {
	listening := map[string]string{"tcp": "0A", "udp": "07"}[protocol]
	var listeners []Listener
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		if len(fields) < 10 || fields[3] != listening {
			continue
		}
		host, portText, _ := strings.Cut(fields[1], ":")
		raw, _ := hex.DecodeString(host) // anything else makes no address
		// The kernel prints 32-bit words, in what is taken to be little-endian order.
		for word := range slices.Chunk(raw, 4) {
			slices.Reverse(word)
		}
		address, ok := netip.AddrFromSlice(raw)
		if port, err := strconv.ParseUint(portText, 16, 16); ok && err == nil {
			listeners = append(listeners, Listener{Protocol: protocol, Address: netip.AddrPortFrom(address.Unmap(), uint16(port)), inode: fields[9]})
		}
	}
	return listeners
}
