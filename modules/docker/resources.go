package docker

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/api/types/volume"
	"go.yaml.in/yaml/v3"

	"labhand/backends/docker"
	"labhand/backends/yamlnode"
	"labhand/schema"
)

// resources is how the volumes and networks that some services use stand against the engine's.
type resources struct {
	// created has a line for each that does not exist yet, and makes their names.
	created []string
	makes   []schema.Object
	// unlike has a sentence for each that exists with other options.
	unlike []string
}

func compareResources(ctx context.Context, r reader, config docker.ProjectConfig, services []string) (found resources, err error) {
	for _, section := range []string{"volumes", "networks"} {
		var keys []string
		for _, service := range services {
			keys = append(keys, usedFrom(definitionOf(config, service), section)...)
		}
		keys = schema.Where(distinct(keys), func(key string) bool {
			definition := yamlnode.Get(config.Resolved, section, key)
			return definition != nil && textOf(definition, "external") != "true"
		})
		if len(keys) == 0 {
			continue
		}
		existing, err := optionsByName(ctx, r, section)
		if err != nil {
			return found, err
		}
		for _, key := range keys {
			name, kind := engineName(config, section, key), strings.TrimSuffix(section, "s")
			wanted := declaredOptions(config.Redactor(ctx), yamlnode.Get(config.Resolved, section, key))
			has, exists := existing[name]
			if !exists {
				found.created = append(found.created, strings.TrimSuffix(fmt.Sprintf("the %s %s, with %s", kind, name, optionsText(wanted)), ", with "))
				found.makes = append(found.makes, schema.Object{Name: name, Groups: []string{config.Project.Name}})
			} else if missing := without(wanted, has); len(missing) > 0 {
				found.unlike = append(found.unlike, fmt.Sprintf("The %s %s exists without %s. Whether Compose replaces it depends on its version.", kind, name, optionsText(missing)))
			}
		}
	}
	return found, nil
}

func optionsText(options []setting) string {
	return strings.Join(schema.Each(options, func(s setting) string { return s.Key + "=" + s.Shown }), ", ")
}

func declaredOptions(redactor schema.Redactor, definition *yaml.Node) []setting {
	s := settings{redactor: redactor}
	for _, key := range []string{"driver", "internal", "enable_ipv6"} {
		s.add(key, textOf(definition, key))
	}
	for name, value := range yamlnode.Pairs(yamlnode.Get(definition, "driver_opts")) {
		s.pair("driver_opts", name, textOf(value))
	}
	for _, pool := range yamlnode.Items(yamlnode.Get(definition, "ipam", "config")) {
		s.add("subnet", textOf(pool, "subnet"))
	}
	return s.sorted()
}

func optionsByName(ctx context.Context, r reader, section string) (options map[string][]setting, err error) {
	var (
		volumes  []volume.Volume
		networks []network.Summary
	)
	if options = map[string][]setting{}; section == "volumes" {
		volumes, _, err = r.Volumes(ctx)
	} else {
		networks, err = r.Networks(ctx)
	}
	for _, v := range volumes {
		var s settings
		s.add("driver", v.Driver)
		s.pairs("driver_opts", v.Options)
		options[v.Name] = s.list
	}
	for _, n := range networks {
		var s settings
		s.add("driver", n.Driver)
		s.add("internal", strconv.FormatBool(n.Internal))
		s.add("enable_ipv6", strconv.FormatBool(n.EnableIPv6))
		s.pairs("driver_opts", n.Options)
		s.add("subnet", schema.Each(n.IPAM.Config, func(pool network.IPAMConfig) string { return pool.Subnet.String() })...)
		options[n.Name] = s.list
	}
	return options, err
}

// newObjects are the containers that Compose would make for services that have none, or under a new name.
func newObjects(st stack, config docker.ProjectConfig, services []string) (objects []schema.Object) {
	for _, service := range services {
		given, have := textOf(definitionOf(config, service), "container_name"), namesOf(st.containersOf(service))
		if len(have) == 0 || given != "" && !slices.Contains(have, given) {
			objects = append(objects, objectOf(cmp.Or(given, st.name+"-"+service+"-1"), "", map[string]string{stackLabel: st.name, serviceLabel: service}))
		}
	}
	return objects
}
