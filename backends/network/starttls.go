package network

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
)

// The protocols that begin in the clear and then turn to TLS. NoStartTLS is TLS from the first byte.
const (
	smtp, imap, pop3, ftp, ldap, postgres = "smtp", "imap", "pop3", "ftp", "ldap", "postgres"

	NoStartTLS = "none"
)

// maxPlainBytes bounds what is read before TLS begins.
const maxPlainBytes = 64 << 10

// StartTLSOn is the protocol that usually turns to TLS on a port, or empty.
func StartTLSOn(port uint16) string {
	return map[uint16]string{25: smtp, 587: smtp, 2525: smtp, 143: imap, 110: pop3, 21: ftp, 389: ldap, 3268: ldap, 5432: postgres}[port]
}

// greetsLike lists the protocols whose greeting begins so.
func greetsLike(first []byte) []string {
	return map[string][]string{"220": {smtp, ftp}, "* O": {imap}, "+OK": {pop3}}[string(first[:3])]
}

// errDeclined is wrapped by the error for a server that answered in the protocol, and would not start TLS.
var errDeclined = errors.New("does not offer STARTTLS")

// startTLS talks to a server up to the point at which TLS begins. It sends no login, and no error
// quotes more of the server than a status code.
func startTLS(conn io.ReadWriter, protocol string) error {
	t := talk{conn, bufio.NewReader(io.LimitReader(conn, maxPlainBytes)), protocol}
	switch protocol {
	case smtp:
		return t.coded([][2]string{{"", "220"}, {"EHLO labhand.invalid", "250"}, {"STARTTLS", "220"}})
	case ftp:
		return t.coded([][2]string{{"", "220"}, {"AUTH TLS", "234"}})
	case imap:
		return t.worded("* ", "a STARTTLS", "a ", "A OK")
	case pop3:
		return t.worded("+OK", "STLS", "", "+OK")
	case ldap:
		return t.ldap()
	case postgres:
		return t.postgres()
	}
	return fmt.Errorf("there is no STARTTLS for %q", protocol)
}

type talk struct {
	io.Writer
	in       *bufio.Reader
	protocol string
}

func (t talk) foreign() error  { return errors.New("the port does not speak " + t.protocol) }
func (t talk) declined() error { return fmt.Errorf("the %s server %w", t.protocol, errDeclined) }

// coded sends each command and expects its status, as SMTP and FTP give one.
func (t talk) coded(steps [][2]string) error {
	for i, step := range steps {
		if step[0] != "" {
			if _, err := io.WriteString(t, step[0]+"\r\n"); err != nil {
				return err
			}
		}
		switch code, err := t.status(); {
		case err != nil:
			return err
		case code != step[1] && i == len(steps)-1:
			return fmt.Errorf("%w (%s)", t.declined(), code)
		case code != step[1]:
			return fmt.Errorf("the server answers %s, before %s can start TLS", code, t.protocol)
		}
	}
	return nil
}

// status reads one reply. Its last line has the code of its first, without a dash.
func (t talk) status() (code string, _ error) {
	for {
		line, err := t.in.ReadString('\n')
		if err != nil {
			return "", err
		}
		if code == "" {
			if code = line[:min(3, len(line))]; strings.Trim(code, "0123456789") != "" {
				return "", t.foreign()
			}
		}
		if strings.HasPrefix(line, code) && !strings.HasPrefix(line, code+"-") {
			return code, nil
		}
	}
}

// worded sends one command after the greeting, and judges the first line that begins with tag.
func (t talk) worded(greeting, command, tag, agreed string) error {
	line, err := t.in.ReadString('\n')
	if err != nil {
		return err
	} else if !strings.HasPrefix(line, greeting) {
		return t.foreign()
	}
	_, err = io.WriteString(t, command+"\r\n")
	for line = ""; err == nil && (line == "" || !strings.HasPrefix(line, tag)); {
		line, err = t.in.ReadString('\n')
	}
	if err == nil && !strings.HasPrefix(strings.ToUpper(line), agreed) {
		return t.declined()
	}
	return err
}

// postgres sends an SSLRequest, which is answered with one letter.
func (t talk) postgres() error {
	if _, err := io.WriteString(t, "\x00\x00\x00\x08\x04\xd2\x16\x2f"); err != nil {
		return err
	}
	switch answer, err := t.in.ReadByte(); {
	case err != nil || answer == 'S':
		return err
	case answer == 'N':
		return t.declined()
	default:
		return t.foreign()
	}
}

// ldap sends the extended request of RFC 4511, section 4.14. encoding/asn1 would refuse the answer of
// Active Directory, whose lengths are padded.
func (t talk) ldap() error {
	const sequence, integer, extendedResponse, enumerated = 0x30, 0x02, 0x78, 0x0a
	if _, err := io.WriteString(t, "\x30\x1d\x02\x01\x01\x77\x18\x80\x161.3.6.1.4.1.1466.20037"); err != nil {
		return err
	}
	message, err := t.element(t.in, sequence)
	if err != nil {
		return err
	}
	if _, err := t.element(message, integer); err != nil {
		return t.foreign()
	}
	response, err := t.element(message, extendedResponse)
	if err != nil {
		return t.foreign()
	}
	result, err := t.element(response, enumerated)
	if err != nil {
		return t.foreign()
	} else if !bytes.Equal(result.Bytes(), []byte{0}) {
		return t.declined()
	}
	return nil
}

// element reads the content of one BER element, which must have the tag.
func (t talk) element(from io.Reader, tag byte) (*bytes.Buffer, error) {
	var head [6]byte
	if _, err := io.ReadFull(from, head[:2]); err != nil {
		return nil, err
	} else if head[0] != tag || head[1] > 0x84 {
		return nil, t.foreign()
	}
	length := int64(head[1])
	if length >= 0x80 {
		digits := head[2 : 2+length-0x80]
		if _, err := io.ReadFull(from, digits); err != nil {
			return nil, err
		}
		length = 0
		for _, digit := range digits {
			length = length<<8 | int64(digit)
		}
	}
	content := new(bytes.Buffer)
	_, err := io.CopyN(content, from, length)
	return content, err
}
