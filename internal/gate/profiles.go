package gate

import (
	"maps"
	"slices"

	"labhand/internal/config"
)

// Compact is the profile that is a menu rather than a grant.
const Compact = "compact"

// smallResultBytes leaves a 4,000-token context room for a conversation.
const smallResultBytes = 2000

// Profile is a part of the catalogue: built in, or from the config.
type Profile struct {
	config.Profile
	Name    string
	BuiltIn bool
	// seesAll lets the lab_ tools cover modules of which the profile has no tool.
	seesAll bool
}

// builtInProfiles joins the modules' slices.
func (g *Gate) builtInProfiles() []Profile {
	var profiles []Profile
	for _, m := range g.modules {
		for _, slice := range m.Slices {
			i := slices.IndexFunc(profiles, func(p Profile) bool { return p.Name == slice.Name })
			if i < 0 {
				i, profiles = len(profiles), append(profiles, Profile{Name: slice.Name, BuiltIn: true, seesAll: seesAll(slice.Name)})
			}
			profiles[i].Tools = append(profiles[i].Tools, config.Globs(slice.Tools...)...)
			if slice.Name == "triage" || slice.Name == Compact {
				profiles[i].ResultBytes = smallResultBytes
			}
		}
	}
	return profiles
}

func seesAll(profile string) bool {
	return slices.Contains([]string{"triage", "oncall", "repair", "upkeep"}, profile)
}

// Profiles lists the built-in profiles, one for each server, and then the config's. A later one replaces
// an earlier one of its name, so that a new built-in profile can never change what a name grants.
func (g *Gate) Profiles() []Profile {
	profiles := g.builtInProfiles()
	put := func(p Profile) {
		profiles = append(slices.DeleteFunc(profiles, func(other Profile) bool { return other.Name == p.Name }), p)
	}
	for _, name := range slices.Sorted(maps.Keys(g.Config.Servers)) {
		// These three came before any server could have their names, and tokens hold them.
		if !slices.Contains([]string{"triage", "oncall", Compact}, name) {
			put(Profile{Name: name, BuiltIn: true, Profile: config.Profile{Tools: config.Globs(config.ServerPrefix(name) + "*")}})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(g.Config.Profiles)) {
		put(Profile{Profile: g.Config.Profiles[name], Name: name})
	}
	return profiles
}
