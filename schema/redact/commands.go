package redact

import (
	"path"
	"slices"
	"strings"
	"sync"
)

// program says where a program takes a password, beyond flags such as --password that say so.
type program struct {
	// flags take it as the next word, or glued on if they are short.
	flags []string
	// glued is a flag that takes it only glued on, and prompts otherwise.
	glued string
	// after parts a user's name from it.
	after string
	// position counts the words that are no flags up to it, from the program or from verb.
	position int
	verb     string
}

var programs = sync.OnceValue(func() map[string]*program {
	all := map[string]*program{}
	for _, entry := range []struct {
		names, flags string
		program
	}{
		{"mysql mysqladmin mysqldump mysqlcheck mysqlimport mysqlsh mysql_upgrade mariadb mariadb-admin mariadb-dump mariadb-check mariadb-upgrade 7z 7za 7zz rar unrar", "", program{glued: "-p"}},
		{"sshpass login mongo mongosh mongodump mongorestore mongoexport mongoimport upscmd upsrw useradd usermod cqlsh cypher-shell rabbitmqadmin xfreerdp mydumper", "-p", program{}},
		{"redis-cli valkey-cli keydb-cli redis-benchmark", "-a", program{}},
		{"sqlcmd bcp mosquitto_pub mosquitto_sub mosquitto_rr ipmitool zip unzip", "-P", program{}},
		{"ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldappasswd", "-w", program{}},
		{"snmpwalk snmpget snmpset snmpbulkwalk", "-c -A -X", program{}},
		{"openssl", "-k -K", program{}},
		{"ssh-keygen", "-N -P", program{}},
		{"influx", "-t -p", program{}},
		{"curl", "-u --user -U --proxy-user -su -sSu -fsu", program{after: ":"}},
		{"transmission-remote", "-n --auth", program{after: ":"}},
		{"smbclient rpcclient smbget", "-U --user", program{after: "%"}},
		{"lftp", "-u", program{after: ","}},
		{"htpasswd mosquitto_passwd", "", program{verb: "-b", position: 3}},
		{"rabbitmqctl", "", program{verb: "add_user", position: 2}},
		{"mc mcli", "", program{verb: "set", position: 4}},
		{"pihole", "", program{verb: "setpassword", position: 1}},
		{"wpa_passphrase", "", program{position: 2}},
		// These end the reach of sshpass, and of a name such as mysql that was only an argument.
		{"ssh scp sftp rsync mkdir cp", "", program{}},
	} {
		entry.program.flags = strings.Fields(entry.flags)
		for name := range strings.FieldsSeq(entry.names) {
			all[name] = &entry.program
		}
	}
	return all
})

// Command follows a command line, word by word.
type Command struct {
	program *program
	// due counts the words up to the password, and after parts a user's name from it.
	due   int
	after string
	// flagged is set if the password is the very next word.
	flagged bool
}

// Next takes the next argument, and returns where a secret begins in it, which runs to its end.
func (c *Command) Next(arg string) (start int, secret bool) {
	flag := strings.HasPrefix(arg, "-")
	if c.flagged {
		if c.flagged = false; !strings.HasPrefix(arg, "--") && (!flag || len(arg) > 2) {
			return c.within(arg, 0)
		}
	}
	if c.due > 0 && !flag {
		if c.due--; c.due == 0 {
			return c.within(arg, 0)
		}
		return 0, false
	}
	c.after = ""
	name, _, assigns := strings.Cut(arg, "=")
	p := c.program
	if p == nil {
		p = &program{}
	}
	switch {
	case p.verb == "-b" && flag && !assigns && strings.Contains(arg, "b"):
		c.due = p.position - strings.Count(arg, "n") // -n takes no file
	case p.verb != "" && arg == p.verb:
		c.due = p.position
	case slices.Contains(p.flags, name):
		if c.after, c.flagged = p.after, !assigns; assigns {
			return c.within(arg, len(name)+1)
		}
	case flag && len(arg) > 2 && (arg[:2] == p.glued || slices.Contains(p.flags, arg[:2]) && labelOf(name) < token):
		c.after = p.after
		return c.within(arg, 2)
	case assigns:
		if all(name, isName) && (labelOf(name) >= token || SecretName(name) && name == strings.ToUpper(name)) {
			return c.within(arg, len(name)+1)
		}
	case flag:
		c.flagged = all(arg, isName) && labelOf(arg) >= token
	default:
		c.begin(arg)
	}
	return 0, false
}

// begin notes a word that names a program, and not a directory such as /var/lib/mysql.
func (c *Command) begin(arg string) {
	dir, name := path.Split(arg)
	if p := programs()[name]; p != nil && (dir == "" || hasAnySuffix(dir, "bin/", "./")) {
		if c.program = p; p.verb == "" {
			c.due = p.position
		}
	}
}

func (c *Command) within(arg string, start int) (int, bool) {
	if c.after != "" {
		i := strings.Index(arg[start:], c.after)
		if i < 0 {
			return 0, false
		}
		start += i + 1
	}
	text := arg[start:]
	ports := strings.Contains(text, ":") && all(strings.TrimSuffix(strings.TrimSuffix(text, "/tcp"), "/udp"), func(c byte) bool { return isDigit(c) || c == ':' || c == '.' })
	return start, !ports && !noSecret(text)
}

// argument follows the command lines in a text. A flag with a value after = is left to its label.
func (s *Scanner) argument(w Span) int {
	line, c := s.line, &s.command
	word := line[w.Start:w.End]
	if word == "-" || !among(at(line, w.Start-1), "\x00 \t\"'`[(=/") {
		return 0
	}
	if word[0] != '-' {
		if among(at(line, w.End), "\x00 \"'") && (at(line, w.Start-1) != '/' || hasAnySuffix(line[:w.Start], "bin/", "./")) {
			c.Next(word)
		}
		return s.dueArguments(w.End)
	}
	if at(line, w.End) == '=' && (c.program == nil || labelOf(word) >= token) {
		return 0
	}
	// A value that is glued on may be quoted, and have any characters.
	flagEnd := w.Start + 2
	if at(line, w.End) == '=' && at(word, 1) == '-' {
		flagEnd = w.End + 1
	}
	if c.program != nil && flagEnd < len(line) && (flagEnd > w.End || word[1] != '-') && !isBlank(line[flagEnd]) && (flagEnd < w.End || line[flagEnd] != at(line, w.Start-1)) {
		found := wordAt(near(line, flagEnd), flagEnd)
		if start, secret := c.Next(line[w.Start:flagEnd] + line[found.Start:found.End]); secret {
			end := wordAt(line, flagEnd).End
			s.hide(found.Start+start-(flagEnd-w.Start), end)
			return end
		}
	} else {
		c.Next(word)
	}
	return s.dueArguments(w.End)
}

// dueArguments reads on to the argument that the command has announced to be a password.
func (s *Scanner) dueArguments(i int) int {
	line, c := s.line, &s.command
	if !c.flagged && c.due == 0 {
		return 0
	}
	defer func() { c.flagged, c.due = false, 0 }()
	for range 8 {
		closed := skip(line, i, func(c byte) bool { return isQuote(c) || c == '\\' })
		start := skip(line, closed, func(c byte) bool { return isBlank(c) || c == ',' && closed > i })
		if start == len(line) || line[start:] == `\` {
			if c.flagged && c.after == "" && (start > closed || strings.HasPrefix(line[skip(line, 0, isBlank):], "- ")) {
				s.awaited = awaited{lines: 1, argument: true}
			}
			return 0
		}
		found := wordAt(near(line, start), start)
		text := line[found.Start:found.End]
		// "--password is required" is a message, and "--token string" a line of help.
		if start == closed || text == "" || among(text[0], "|&;<>") || found.Start == start && oneOf(text, "is", "must", "flag", "option", "or", "and", "to", "string", "was", "on", "requires", "instead") {
			return 0
		}
		if offset, secret := c.Next(text); secret {
			end := wordAt(line, start).End
			s.hide(found.Start+offset, end)
			return end
		}
		if i = found.End; !c.flagged && c.due == 0 {
			break
		}
	}
	return 0
}

// wordAt is the word of a shell command that begins at i, without its quotes.
func wordAt(line string, i int) Span {
	if found, quoted := quotedAt(line, i); quoted {
		return found
	}
	return Span{i, bareEnd(line, i, value{})}
}
