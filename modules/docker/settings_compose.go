package docker

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/docker/go-units"
	"github.com/moby/moby/api/types/image"
	"go.yaml.in/yaml/v3"

	"labhand/backends/docker"
	"labhand/backends/yamlnode"
	"labhand/schema"
)

// textOf reads a value of a resolved config, in which Compose doubles each $.
func textOf(n *yaml.Node, keys ...string) string {
	return strings.ReplaceAll(yamlnode.Text(n, keys...), "$$", "$")
}

func textsOf(n *yaml.Node, keys ...string) []string {
	return schema.Each(yamlnode.Items(yamlnode.Get(n, keys...)), func(item *yaml.Node) string { return textOf(item) })
}

func definitionOf(config docker.ProjectConfig, service string) *yaml.Node {
	return yamlnode.Get(config.Resolved, "services", service)
}

// engineName is what the engine calls one of a project's volumes or networks.
func engineName(config docker.ProjectConfig, section, key string) string {
	definition := yamlnode.Get(config.Resolved, section, key)
	return cmp.Or(textOf(definition, "name"), when(textOf(definition, "external") == "true", key), config.Project.Name+"_"+key)
}

func familiar(name string) string {
	if named, err := reference.ParseDockerRef(name); err == nil {
		return reference.FamiliarString(named)
	}
	return name
}

// translation turns a service of a resolved config into settings.
type translation struct {
	settings
	stack  stack
	config docker.ProjectConfig
	// had are the settings of the container that is replaced, which passes volumes on.
	had []setting
}

// wantedSettings describes the container that Compose would make of a service and its image.
func wantedSettings(redactor schema.Redactor, st stack, config docker.ProjectConfig, service string, from image.InspectResponse, had []setting) []setting {
	t := translation{settings{redactor: redactor}, st, config, had}
	definition := definitionOf(config, service)
	t.add("image", familiar(st.imageOf(config, service)))
	for key, value := range yamlnode.Pairs(definition) {
		t.translate(key, value)
	}
	if yamlnode.Get(definition, "networks") == nil && yamlnode.Get(definition, "network_mode") == nil {
		t.network(engineName(config, "networks", "default"))
	}
	if from.Config != nil && yamlnode.Get(definition, "volumes_from") == nil {
		for target := range from.Config.Volumes {
			if _, given := mountAt(t.list, path.Clean(target)); !given {
				t.anonymous(path.Clean(target))
			}
		}
	}
	published := schema.Each(yamlnode.Items(yamlnode.Get(definition, "ports")), func(port *yaml.Node) string {
		return strings.TrimSuffix(textOf(port, "target")+"/"+cmp.Or(textOf(port, "protocol"), "tcp"), "/tcp")
	})
	return schema.Where(t.sorted(), func(s setting) bool {
		return !isEngineDefault(s) && (s.Key != "expose" || !slices.Contains(published, s.Shown))
	})
}

func (t *translation) translate(key string, value *yaml.Node) {
	each := func(convert func(string) string) { t.add(key, schema.Each(textsOf(value), convert)...) }
	switch key {
	case "image", "build", "pull_policy", "profiles", "develop", "env_file", "attach", "deploy.mode":
	case "deploy", "deploy.resources", "deploy.resources.limits", "deploy.resources.reservations", "healthcheck", "logging":
		for name, inner := range yamlnode.Pairs(value) {
			t.translate(cmp.Or(map[string]string{
				"deploy.replicas": "scale", "deploy.resources.limits.memory": "mem_limit", "deploy.resources.limits.cpus": "cpus",
				"deploy.resources.limits.pids": "pids_limit", "deploy.resources.reservations.memory": "mem_reservation", "deploy.resources.reservations.devices": "gpus",
			}[key+"."+name], key+"."+name), inner)
		}
	case "environment", "labels", "annotations", "sysctls", "storage_opt", "logging.options":
		for name, inner := range yamlnode.Pairs(value) {
			if inner.Tag != "!!null" {
				t.pair(key, name, textOf(inner))
			}
		}
	case "command", "entrypoint", "healthcheck.test":
		if t.command(key, textsOf(value)); value.Kind == yaml.SequenceNode && len(value.Content) == 0 {
			t.add(key, "[]")
		}
	case "healthcheck.disable":
		t.add("healthcheck.test", when(textOf(value) == "true", "NONE"))
	case "stop_grace_period", "healthcheck.interval", "healthcheck.timeout", "healthcheck.start_period", "healthcheck.start_interval":
		each(func(text string) string {
			d, err := time.ParseDuration(text)
			return cmp.Or(when(err == nil, d.String()), text)
		})
	case "mem_limit", "mem_reservation", "memswap_limit", "shm_size":
		each(func(text string) string {
			size, err := units.RAMInBytes(text)
			return cmp.Or(when(err == nil, strconv.FormatInt(size, 10)), text)
		})
	case "cpus":
		each(func(text string) string {
			cores, _ := strconv.ParseFloat(text, 32) // Compose has checked it
			return strconv.FormatFloat(cores, 'g', -1, 32)
		})
	case "pids_limit":
		t.add(key, when(textOf(value) != "-1", textOf(value)))
	case "scale":
		if textOf(value) != "1" {
			t.put(key, textOf(value), textOf(value))
		}
	case "restart":
		t.restart(textOf(value))
	case "deploy.restart_policy":
		if condition := textOf(value, "condition"); condition != "" {
			t.list = schema.Where(t.list, func(s setting) bool { return s.Key != "restart" })
			t.restart(cmp.Or(when(condition == "any", "always"), condition) + ":" + cmp.Or(textOf(value, "max_attempts"), "0"))
		}
	case "cap_add", "cap_drop":
		each(capability)
	case "security_opt":
		each(securityOption)
	case "expose":
		each(func(port string) string { return strings.TrimSuffix(port, "/tcp") })
	case "extra_hosts":
		each(func(entry string) string { return strings.Replace(entry, "=", ":", 1) })
	case "ipc", "pid":
		each(t.stack.named)
	case "volumes_from":
		each(func(from string) string {
			return t.stack.named(when(!strings.HasPrefix(from, "container:") && !strings.HasPrefix(from, "service:"), "service:") + from)
		})
	case "network_mode":
		if mode := textOf(value); mode == "host" || mode == "none" || strings.Contains(mode, ":") {
			t.add(key, t.stack.named(mode))
		} else {
			t.network(mode)
		}
	case "depends_on", "ulimits", "networks":
		for name, inner := range yamlnode.Pairs(value) {
			t.entry(key, name, inner)
		}
	case "ports", "devices", "gpus", "volumes", "secrets", "configs":
		for _, item := range yamlnode.Items(value) {
			t.item(key, item)
		}
	default:
		if !strings.HasPrefix(key, "x-") {
			t.flatten(key, value)
		}
	}
}

// restart yields to deploy.restart_policy, which comes before it.
func (t *translation) restart(policy string) {
	if policy = strings.TrimSuffix(policy, ":0"); policy != "no" && policy != "none" && !hasKey(t.list, "restart") {
		t.add("restart", policy)
	}
}

// flatten takes a value of any shape.
func (t *translation) flatten(key string, value *yaml.Node) {
	for _, item := range yamlnode.Items(value) {
		t.add(key, textOf(item))
		for name, inner := range yamlnode.Pairs(item) {
			switch {
			case name == "command":
				t.command(key+"."+name, textsOf(inner))
			case name == "environment":
				for variable, text := range yamlnode.Pairs(inner) {
					t.put(key+".environment."+variable, textOf(text), t.redactor.Env(variable, textOf(text)))
				}
			case secretLabel(name):
				t.pair(key, name, strings.Join(yamlnode.Texts(inner), " "))
			default:
				t.flatten(key+"."+name, inner)
			}
		}
	}
}

func (t *translation) entry(key, name string, value *yaml.Node) {
	switch key {
	case "depends_on":
		t.add(key, name+" "+textOf(value, "condition"))
	case "ulimits":
		t.add(key+"."+name, cmp.Or(textOf(value), textOf(value, "soft"), "0")+":"+cmp.Or(textOf(value), textOf(value, "hard"), "0"))
	default:
		network := engineName(t.config, key, name)
		t.network(network)
		for option, inner := range yamlnode.Pairs(value) {
			if slices.Contains([]string{"aliases", "ipv4_address", "ipv6_address", "link_local_ips", "driver_opts"}, option) {
				t.flatten(key+"."+network+"."+option, inner)
			} else {
				t.flatten(option, inner) // as a key that the engine's description lacks
			}
		}
	}
}

// item takes the long form, and the short one that Compose 1 prints.
func (t *translation) item(key string, item *yaml.Node) {
	short := append(strings.Split(textOf(item), ":"), "", "")
	source, target := cmp.Or(textOf(item, "source"), short[0]), cmp.Or(textOf(item, "target"), short[1])
	switch key {
	case "ports":
		if item.Kind == yaml.ScalarNode {
			t.add(key, strings.TrimSuffix(strings.TrimPrefix(textOf(item), "0.0.0.0:"), "/tcp"))
		} else {
			t.port(textOf(item, "host_ip"), textOf(item, "published"), target, textOf(item, "protocol"))
		}
	case "devices":
		t.add(key, source+":"+cmp.Or(target, source)+":"+cmp.Or(textOf(item, "permissions"), short[2], "rwm"))
	case "gpus":
		t.gpu(textOf(item, "driver"), textOf(item, "count"), textsOf(item, "device_ids"), textsOf(item, "capabilities"))
	case "secrets", "configs":
		if target = cmp.Or(target, source); !path.IsAbs(target) {
			target = when(key == "secrets", "/run/secrets") + "/" + target
		}
		if file := textOf(t.config.Resolved, key, source, "file"); file != "" {
			t.mount(path.Clean(file), path.Clean(target), "ro")
		} else {
			t.add(key, source+" at "+target)
		}
	default:
		if target == "" {
			source, target = "", source
		}
		switch kind := textOf(item, "type"); {
		case kind == "tmpfs":
			source = inMemory
		case source == "":
			t.anonymous(path.Clean(target))
			return
		case path.IsAbs(source):
			source = path.Clean(source)
		case kind == "volume" || kind == "":
			source = engineName(t.config, key, source)
		}
		readOnly, subpath := textOf(item, "read_only") == "true" || slices.Contains(strings.Split(short[2], ","), "ro"), textOf(item, "volume", "subpath")
		t.mount(source, path.Clean(target), when(readOnly, "ro"), textOf(item, "bind", "propagation"), when(subpath != "", "subpath="+subpath))
	}
}

// anonymous adds a volume without a name. Compose gives it whatever the old container had there.
func (t *translation) anonymous(target string) {
	if old, had := mountAt(t.had, target); had && old.Source != inMemory {
		t.list = append(t.list, old)
	} else {
		t.mount(newVolume, target)
	}
}
