package docker

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"
	"go.yaml.in/yaml/v3"

	"labhand/backends/docker"
	"labhand/backends/yamlnode"
	"labhand/schema"
	"labhand/schema/jsontree"
)

// Compose labels a container with the SHA-256 of its service's config as JSON, and recreates it
// when that differs. Its own config --hash costs a second start, and is wrong for a service with an
// env_file or a shared network, so the hash is worked out here. A match is proof. A mismatch may
// also come from a version of Compose that hashes in another way.
const hashLabel = composePrefix + "config-hash"

// configHashes gives a service's hash for each set of keys that versions of Compose leave out.
// idOf gives what Compose puts in place of another service's name.
func configHashes(definition *yaml.Node, idOf func(key, service string) string) []string {
	var members []jsontree.Member
	for _, m := range jsonOf(definition, "").Members {
		switch m.Key {
		case "network_mode", "ipc", "pid":
			if service, found := strings.CutPrefix(m.Value.Text, "service:"); found {
				m.Value = jsontree.Str("container:" + idOf(m.Key, service))
			}
		case "volumes_from":
			for i, from := range m.Value.Items {
				name, _, _ := strings.Cut(strings.TrimPrefix(from.Text, "container:"), ":")
				if m.Value.Items[i].Text = name; !strings.HasPrefix(from.Text, "container:") {
					m.Value.Items[i].Text = idOf(m.Key, name)
				}
			}
		case "deploy":
			m.Value.Members = schema.Where(m.Value.Members, func(m jsontree.Member) bool { return m.Key != "replicas" })
			m.Value.Members = withMember(m.Value.Members, "resources", jsontree.Obj(), "mode", "labels", "update_config", "rollback_config")
			m.Value.Members = withMember(m.Value.Members, "placement", jsontree.Obj(), "mode", "labels", "update_config", "rollback_config", "resources", "restart_policy")
		}
		members = append(members, m)
	}
	// JSON has these two where YAML leaves them out.
	first := []string{"profiles", "annotations", "attach", "build", "develop", "blkio_config", "cap_", "cgroup", "cpu"}
	members = withMember(members, "command", jsontree.Null(), first...)
	members = withMember(members, "entrypoint", jsontree.Null(), append(first, "co", "cr", "d")...)
	return schema.Each([][]string{{"depends_on", "profiles"}, {"depends_on"}, {}}, func(unhashed []string) string {
		kept := schema.Where(members, func(m jsontree.Member) bool {
			return !slices.Contains(unhashed, m.Key) && !slices.Contains([]string{"build", "pull_policy", "scale"}, m.Key)
		})
		return fmt.Sprintf("%x", sha256.Sum256(appendJSON(nil, jsontree.Obj(kept...))))
	})
}

// withMember adds a member that is missing, after those whose keys begin with one of earlier.
func withMember(members []jsontree.Member, key string, value jsontree.Value, earlier ...string) []jsontree.Member {
	if slices.ContainsFunc(members, func(m jsontree.Member) bool { return m.Key == key }) {
		return members
	}
	at := 0
	for at < len(members) && slices.ContainsFunc(earlier, func(start string) bool { return strings.HasPrefix(members[at].Key, start) }) {
		at++
	}
	return slices.Insert(members, at, jsontree.Member{Key: key, Value: value})
}

// jsonOf keeps the order of a struct's fields, and sorts a map's keys as JSON does.
func jsonOf(n *yaml.Node, key string) jsontree.Value {
	switch {
	case n == nil:
		return jsontree.Null()
	case n.Kind == yaml.SequenceNode:
		return jsontree.Arr(schema.Each(n.Content, func(item *yaml.Node) jsontree.Value { return jsonOf(item, "") })...)
	case n.Kind == yaml.MappingNode:
		isMap := slices.Contains([]string{"environment", "labels", "annotations", "sysctls", "options", "driver_opts", "storage_opt", "networks", "depends_on", "ulimits"}, key)
		var members []jsontree.Member
		for name, value := range yamlnode.Pairs(n) {
			if isMap || !strings.HasPrefix(name, "x-") {
				members = append(members, jsontree.Member{Key: name, Value: jsonOf(value, when(!isMap, name))})
			}
		}
		if isMap {
			schema.Sort(members, func(a, b jsontree.Member) int { return strings.Compare(a.Key, b.Key) })
		}
		return jsontree.Obj(members...)
	case n.Tag != "!!str":
		if value, err := jsontree.Parse([]byte(n.Value)); err == nil {
			return value
		}
	}
	return jsontree.Str(textOf(n))
}

// appendJSON escapes text exactly as encoding/json does.
func appendJSON(out []byte, value jsontree.Value) []byte {
	switch value.Kind {
	case jsontree.String:
		text, _ := json.Marshal(value.Text) // a string always encodes
		return append(out, text...)
	case jsontree.Array:
		out = append(out, '[')
		for i, item := range value.Items {
			out = appendJSON(append(out, when(i > 0, ",")...), item)
		}
		return append(out, ']')
	case jsontree.Object:
		out = append(out, '{')
		for i, m := range value.Members {
			out = appendJSON(append(appendJSON(append(out, when(i > 0, ",")...), jsontree.Str(m.Key)), ':'), m.Value)
		}
		return append(out, '}')
	default:
		return append(out, value.JSON()...)
	}
}

// joined gives the id of the container whose namespace c has joined under a Compose key.
func joined(c container.InspectResponse, key string) string {
	h := c.HostConfig
	mode := map[string]string{"network_mode": string(h.NetworkMode), "ipc": string(h.IpcMode), "pid": string(h.PidMode)}[key]
	return when(strings.HasPrefix(mode, "container:"), strings.TrimPrefix(mode, "container:"))
}

// relabelled gives the hash for a container that moves to the network of owner, if it matched the files before.
func relabelled(config docker.ProjectConfig, c container.InspectResponse, owner string) map[string]string {
	definition := definitionOf(config, c.Config.Labels[serviceLabel])
	if definition == nil || c.Config.Labels[stackLabel] != config.Project.Name {
		return nil
	}
	i := slices.Index(configHashes(definition, func(key, _ string) string { return joined(c, key) }), c.Config.Labels[hashLabel])
	if i < 0 {
		return nil
	}
	return map[string]string{hashLabel: configHashes(definition, func(key, _ string) string {
		return strings.Replace(joined(c, key), joined(c, "network_mode"), owner, 1)
	})[i]}
}

// fingerprintOf changes with all that the files say of a service, the volumes and networks that it uses included.
func fingerprintOf(config docker.ProjectConfig, service string) string {
	definition := definitionOf(config, service)
	text := appendJSON(nil, jsonOf(definition, ""))
	for _, section := range []string{"volumes", "secrets", "configs", "networks"} {
		for _, key := range usedFrom(definition, section) {
			text = appendJSON(text, jsonOf(yamlnode.Get(config.Resolved, section, key), ""))
		}
	}
	return schema.Digest(text)
}

// usedFrom lists the keys of a top-level section that a service may refer to.
func usedFrom(definition *yaml.Node, section string) (keys []string) {
	if section == "networks" {
		for key := range yamlnode.Pairs(yamlnode.Get(definition, section)) {
			keys = append(keys, key)
		}
		return keys
	}
	return schema.Each(yamlnode.Items(yamlnode.Get(definition, section)), func(item *yaml.Node) string {
		source, _, _ := strings.Cut(textOf(item, "source")+textOf(item), ":")
		return source
	})
}
