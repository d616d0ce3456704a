package setup

import (
	"io/fs"
	"os/user"
	"path"
	"slices"
	"strings"

	"labhand/backends/machine"
	"labhand/schema"
	"labhand/systemd"
)

// Power is a drop-in of the service's unit.
type Power struct {
	Name string
	// Gives is the drop-in's own comment.
	Gives string
	// Usual is set for those that nearly every service needs, and Useful for those worth asking about.
	Usual, Useful, Has bool
}

// Powers lists the drop-ins, and which of them apply to this machine with these hosts.
func Powers(hosts map[string]machine.Config) (powers []Power) {
	hasGroup := func(name string) bool { _, err := user.LookupGroup(name); return err == nil }
	var own machine.Host
	for _, h := range machine.Hosts(hosts) {
		if h.IsLocal() && !strings.HasPrefix(h.Config.Docker, "tcp://") {
			own = h
		}
	}
	offers, files := func(module string) bool { return own.Name != "" && own.Offers(module) }, own.Config.Files
	usual := map[string]bool{"docker": offers("docker") && hasGroup("docker"), "journal": offers("systemd") && hasGroup("systemd-journal")}
	useful := map[string]bool{
		"processes": offers("host"), "scan": exists("/usr/bin/nmap"), "files-read": files != nil && len(files.Write) == 0, "files": files != nil && len(files.Write) > 0,
		"home": slices.ContainsFunc(own.Config.Stacks, func(dir string) bool { return strings.HasPrefix(dir, "/home/") || strings.HasPrefix(dir, "/root") }),
	}
	names, _ := fs.Glob(systemd.Files(), "drop-ins/*.conf") // the pattern is well formed
	for _, file := range names {
		name := strings.TrimSuffix(path.Base(file), ".conf")
		comment, _, _ := strings.Cut(string(shipped(file)), "\n[Service]")
		powers = append(powers, Power{
			Name: name, Gives: strings.TrimSpace(strings.NewReplacer("\n#", "", "# ", "").Replace(comment)),
			Usual: usual[name], Useful: usual[name] || useful[name], Has: exists(dropInDir + path.Base(file)),
		})
	}
	return powers
}

// Grant adds a drop-in.
func (s *Setup) Grant(p Power) error {
	err := write(dropInDir+p.Name+".conf", shipped("drop-ins/"+p.Name+".conf"), 0o644)
	if err == nil {
		s.Tell("Added the drop-in %s: %s", p.Name, schema.Sentence(p.Gives))
	}
	return err
}
