// Package incidents holds ordinary homelab incidents as data, for the tests beside it, for
// scripts/lab shell, and for any program that measures an agent on them.
package incidents

import (
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	//go:embed data/*.yaml
	data embed.FS
	//go:embed lib.sh
	library string
	//go:embed base.yaml
	baseConfig []byte
)

// Incident is something that goes wrong in a homelab. Its scripts are bash, and need Script.
type Incident struct {
	Name string `yaml:"name"`
	// Group is its file's name. The incidents of a group can follow each other on one lab host, with tidy between them.
	Group string `yaml:"-"`
	// Complaint is what the operator would say to an agent.
	Complaint string `yaml:"complaint"`
	Cause     string `yaml:"cause"`
	// Words name the cause. Whoever has found it has read each of them in labhand's results, in some case.
	Words []string `yaml:"words"`
	// Needs is the part of labhand's config that it adds to the base. See Config.
	Needs yaml.Node `yaml:"config"`

	// Scene plants it. If it is labhand's own change that goes wrong, Trigger is that call, and
	// Settled succeeds once the harm is done.
	Scene   string `yaml:"scene"`
	Trigger *Call  `yaml:"trigger"`
	Settled string `yaml:"settled"`

	// Row is how lab_overview names it, or else NoSign says why it doesn't.
	Row    *Row   `yaml:"row"`
	NoSign string `yaml:"no_sign"`
	// Cure is the changes that repair it, or else NoCure says why there are none.
	Cure   []Call `yaml:"cure"`
	NoCure string `yaml:"no_cure"`
	// Check succeeds once it is repaired. It does not ask labhand.
	Check string `yaml:"check"`
}

// Row identifies a row of lab_overview.
type Row struct {
	Kind string `yaml:"kind"`
	Name string `yaml:"name"`
}

// Call is a call of a tool.
type Call struct {
	Tool string            `yaml:"tool" json:"tool"`
	Args map[string]string `yaml:"args" json:"args,omitempty"`
}

// Arguments are the call's in JSON.
func (c Call) Arguments() string {
	if len(c.Args) == 0 {
		return "{}"
	}
	text, _ := json.Marshal(c.Args) // strings can't fail
	return string(text)
}

// CureCall is the cure as the one call that is approved.
func (i Incident) CureCall() Call {
	if len(i.Cure) == 1 {
		return i.Cure[0]
	}
	steps, _ := json.Marshal(i.Cure) // strings can't fail
	return Call{"lab_plan", map[string]string{"steps": string(steps)}}
}

// Script puts the functions that scenes and checks use before one. It refuses to run outside a lab host.
func Script(text string) string { return library + text }

// All returns the incidents, group by group.
func All() (all []Incident, _ error) {
	files, err := data.ReadDir("data")
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		text, err := data.ReadFile(path.Join("data", file.Name()))
		if err != nil {
			return nil, err
		}
		var group []Incident
		decoder := yaml.NewDecoder(bytes.NewReader(text))
		decoder.KnownFields(true)
		if err := decoder.Decode(&group); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name(), err)
		}
		for _, i := range group {
			if err := i.validate(); err != nil {
				return nil, fmt.Errorf("%s: %s %w", file.Name(), i.Name, err)
			}
			i.Group = strings.TrimSuffix(file.Name(), ".yaml")
			all = append(all, i)
		}
	}
	return all, nil
}

func (i Incident) validate() error {
	switch {
	case i.Name == "" || i.Complaint == "" || i.Cause == "" || len(i.Words) == 0 || i.Scene == "" || i.Check == "":
		return errors.New("needs a name, complaint, cause, words, scene and check")
	case (i.Row == nil) == (i.NoSign == ""):
		return errors.New("needs either row or no_sign")
	case (len(i.Cure) == 0) == (i.NoCure == ""):
		return errors.New("needs either cure or no_cure")
	case (i.Trigger == nil) != (i.Settled == ""):
		return errors.New("needs both trigger and settled, or neither")
	default:
		return nil
	}
}
