package leads

import (
	"slices"
	"strings"
)

// RecentLines is how far back a log's complaints still count.
const RecentLines = 20

// Trouble is what a log line complains of.
type Trouble int

// The troubles that have a lead of their own.
const (
	Other Trouble = iota
	PortTaken
	NoSpace
	ReadOnly
	Denied
	NoConnection
)

// TroubleOf knows the words of the C library, and of common runtimes and database clients.
func TroubleOf(line string) Trouble {
	line = strings.ToLower(line)
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(line, phrase) })
	}
	switch {
	case says("address already in use", "address in use", "eaddrinuse", "port is already"):
		return PortTaken
	case says("no space left", "enospc", "disk is full", "disk quota exceeded"):
		return NoSpace
	case says("read-only file system", "erofs:"):
		return ReadOnly
	case says("permission denied", "eacces", "operation not permitted", "accessdeniedexception", "unauthorizedaccessexception",
		"not writable", "not writeable", "readonly database", "unable to open database file"):
		return Denied
	case says("connection refused", "econnrefused", "could not connect", "can't connect", "cannot connect", "unable to connect", "failed to connect",
		"connection timed out", "etimedout", "i/o timeout", "no route to host", "is unreachable", "getaddrinfo", "no such host", "bad address",
		"name or service not known", "name resolution", "could not resolve", "could not translate host", "host not found", "unknownhostexception"):
		return NoConnection
	default:
		return Other
	}
}
