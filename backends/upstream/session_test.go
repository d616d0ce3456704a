package upstream

import "testing"

func TestAServersLastWordsComeWithoutItsStackTrace(t *testing.T) {
	for said, want := range map[string]string{
		"Error: connect ECONNREFUSED\n    at TCPConnectWrap.afterConnect (node:net:1611:16)\n    at main (cli.js:4:2)\nNode.js v20": "Error: connect ECONNREFUSED Node.js v20",
		"Fatal error\n 1: 0xb8d0a3 node::Abort() [node]\n10: 0xf00":                                                                 "Fatal error",
		"the pool is\nat its limit": "the pool is at its limit",
	} {
		if got := withoutStack(said); got != want {
			t.Errorf("%q gives %q, want %q", said, got, want)
		}
	}
}
