package main

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
)

// serveStartTLS plays servers that turn to TLS: on their usual ports, and on others from 10000 up. They have
// only the IPv6 address, which keeps them out of the scans.
func serveStartTLS(config *tls.Config) {
	// Each script is a greeting, and then pairs of what it waits for and what it answers.
	smtp := []string{"220-nas.lab\r\n220 ESMTP\r\n", "EHLO", "250-nas.lab\r\n250 STARTTLS\r\n", "STARTTLS", "220 go on\r\n"}
	imap := []string{"* OK ready\r\n", "STARTTLS", "* BUSY\r\na OK go on\r\n"}
	ftp := []string{"220-Welcome\r\n to the NAS\r\n220 ready\r\n", "AUTH TLS", "234 go on\r\n"}
	for port, script := range map[int][]string{
		587: smtp, 10025: smtp, 143: imap, 10143: imap, 10021: ftp,
		110: {"+OK ready\r\n", "STLS", "+OK go on\r\n"},
		// With padded lengths, as Active Directory sends them.
		389:   {"", "20037", "\x30\x84\x00\x00\x00\x10\x02\x01\x01\x78\x84\x00\x00\x00\x07\x0a\x01\x00\x04\x00\x04\x00"},
		3268:  {"", "20037", "\x30\x0c\x02\x01\x01\x78\x07\x0a\x01\x02\x04\x00\x04\x00"},
		10432: {"", "\x16\x2f", "S"},
		10026: {smtp[0], "EHLO", "250 nas.lab\r\n", "STARTTLS", "502 body-s3cret-5e0d77\r\n"},
		2525:  {""}, // TLS at once
	} {
		accept(fmt.Sprint("[fd50::2]:", port), func(conn net.Conn) {
			fmt.Fprint(conn, script[0])
			for i := 1; i < len(script); i += 2 {
				said := make([]byte, 4096)
				if _, _ = conn.Read(said); !strings.Contains(string(said), script[i]) {
					fmt.Fprint(conn, "500 what?\r\n")
					return
				}
				fmt.Fprint(conn, script[i+1])
			}
			_ = tls.Server(conn, config).Handshake()
		})
	}
}

// serveOddHTTP plays web servers from which curl gets a page, and a strict client does not.
func serveOddHTTP(config *tls.Config) {
	accept(":18001", func(conn net.Conn) {
		request, err := http.ReadRequest(bufio.NewReader(conn))
		if err != nil {
			return
		}
		_, _ = io.WriteString(conn, map[string]string{
			"/loose":   "HTTP/1.0 200 OK\nServer name: cam\n folded\nX-Title: caf\xe9\x01\n\n",
			"/chunks":  "HTTP/1.1 200\r\nTransfer-Encoding: identity\r\n\r\n",
			"/abrupt":  "HTTP/1.0 200 OK\r\nServer: cam\r\n",
			"/percent": "HTTP/1.1 302 Found\r\nlocation:/chunks?q=100% sure#50%\r\n\r\n",
		}[request.URL.Path])
		_ = conn.Close()
	})

	only2 := &http.Server{Handler: site(), Protocols: new(http.Protocols), TLSConfig: config.Clone()}
	only2.Protocols.SetHTTP2(true)
	only2.TLSConfig.NextProtos = []string{"h2"}
	go only2.ServeTLS(must(net.Listen("tcp", ":18002")), "", "") //nolint:errcheck // it ends with the lab

	only1 := &http.Server{TLSConfig: config.Clone(), Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor == 2 {
			panic(http.ErrAbortHandler)
		}
	})}
	go only1.ServeTLS(must(net.Listen("tcp", ":18003")), "", "") //nolint:errcheck // it ends with the lab
}
