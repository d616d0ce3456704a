package proxmox

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	pve "labhand/backends/proxmox"
	"labhand/schema"
)

func updateTools(m module) {
	schema.Write(m, "pve_guest_update", "Change a guest's cores, memory, start at boot, tags or description.", planUpdate, update).
		Keywords("more ram, add cpu, resize vm, autostart, set tags, edit notes, reconfigure, give more memory, vcpus")
	schema.Critical(m, "pve_disk_grow", "Grow a guest's disk to a new total size. It can't shrink again.", planGrow, grow).Slow(shortTask).
		Keywords("enlarge disk, expand, extend, resize disk, more space for vm, bigger rootfs, increase virtual disk, lxc out of space")
}

// none empties a setting, since an empty parameter counts as left out.
const none = "-"

// maxDescription is the limit of the parameter description.
const maxDescription = 8192

type updateInput struct {
	guestInput
	Cores       int    `json:"cores"  min:"1" max:"8192"`
	Memory      int    `json:"memory" min:"16" help:"MB"`
	OnBoot      *bool  `json:"onboot"`
	Tags        string `json:"tags"        help:"Replaces all, as a,b. - for none"`
	Description string `json:"description" help:"Replaces it. - for none" max:"8192"`
}

// edit is one setting's part in an update. Its values are as the tool's parameter takes them.
type edit struct{ key, before, after, privilege, phrase string }

func (e edit) isText() bool { return e.key == "tags" || e.key == "description" }

func validTags(tags string) bool {
	return regexp.MustCompile(`^\w[\w+.-]*(,\w[\w+.-]*)*$`).MatchString(tags)
}

func tagList(text pve.Text) string { return strings.Join(text.Words(), ",") }

// edits lists the settings that were given.
func (in updateInput) edits(now config) []edit {
	cores := fmt.Sprintf("cores to %d", in.Cores)
	if sockets := now["sockets"]; sockets != "" && sockets != "1" {
		cores += fmt.Sprintf(" on each of %s sockets", sockets)
	}
	tags, onboot := tagList(pve.Text(in.Tags)), ""
	if in.OnBoot != nil {
		onboot = strconv.FormatBool(*in.OnBoot)
	}
	const options = "VM.Config.Options"
	return schema.Where([]edit{
		{"cores", string(now["cores"]), number(in.Cores), "VM.Config.CPU", cores},
		{"memory", cmp.Or(now["memory"].Property("current"), string(now["memory"])), number(in.Memory), "VM.Config.Memory", fmt.Sprintf("memory to %d MB", in.Memory)},
		{"onboot", strconv.FormatBool(now.on("onboot")), onboot, options, "onboot to " + onboot},
		{"tags", tagList(now["tags"]), tags, options, "tags to " + tags},
		{"description", strings.TrimRight(string(now["description"]), "\n"), in.Description, options, fmt.Sprintf("description to %q", in.Description)},
	}, func(e edit) bool { return e.after != "" })
}

// reverse is the parameter that puts the old value back. It is empty if there is none: for a
// number that was not set, and for a text that holds a secret.
func (e edit) reverse(ctx context.Context) string {
	switch {
	case e.isText() && e.before == "":
		return none
	case e.before == none, len(e.before) > maxDescription, e.key == "tags" && !validTags(e.before),
		schema.Text(ctx, e.before) != e.before, strings.Contains(e.before, schema.Redacted):
		return ""
	default:
		return e.before
	}
}

type reconfiguration struct {
	request
	undo *schema.Call
}

func planUpdate(ctx context.Context, r pve.Reader, in updateInput) (plan schema.Plan[reconfiguration], err error) {
	if in.Tags != "" && in.Tags != none && !validTags(tagList(pve.Text(in.Tags))) {
		return plan, schema.Errorf(schema.Invalid, "tags must be words of letters, digits, _, -, + and ., separated by commas")
	}
	c, s, err := findSubject(ctx, r, in.Guest)
	if err != nil {
		return plan, err
	}
	edits := in.edits(s.config)
	if len(edits) == 0 {
		return plan, schema.Errorf(schema.Invalid, "give at least one of cores, memory, onboot, tags and description")
	}
	params := pve.Params{"digest": string(s.config["digest"])}
	diff := schema.Detail{Title: "Settings"}
	var phrases, emptied, back []string
	for _, e := range edits {
		switch {
		case e.after == none:
			emptied, e.after, e.phrase = append(emptied, e.key), "", e.key+" to none"
		case e.key == "onboot":
			params[e.key] = pve.Flag(*in.OnBoot)
		case e.key == "tags":
			params[e.key] = strings.ReplaceAll(e.after, ",", ";")
		default:
			params[e.key] = e.after
		}
		phrases = append(phrases, e.phrase)
		// A text is shown even if it is the same, or a right guess at a secret in it would stand out.
		if e.before != e.after || e.isText() {
			diff.Lines = append(diff.Lines, diffLines(e.key, schema.Text(ctx, e.before), e.after)...)
			// The sentence has each new value, and lacks only the text that is lost.
			diff.Diff = diff.Diff || e.isText() && e.before != ""
			back = append(back, e.key, e.reverse(ctx))
		}
	}
	plan = schema.Plan[reconfiguration]{
		Summary: fmt.Sprintf("For %s, set %s", s.guest, strings.Join(phrases, ", ")), Objects: s.objects(), Stops: in.OnBoot != nil && !*in.OnBoot,
		Data: reconfiguration{request: request{s.guest, http.MethodPut, s.path() + "/config", params.With("delete", strings.Join(emptied, ","))}},
	}
	// As a diff writes them, so that a rollback later in the same lab_plan may list them.
	plan.Makes = schema.Each(edits, func(e edit) schema.Object { return schema.Object{Name: e.key + ":"} })
	if len(diff.Lines) > 0 {
		plan.Details = []schema.Detail{diff}
	}
	if len(back) > 0 && !slices.Contains(back, "") {
		plan.Data.undo = s.undo("pve_guest_update", back...)
	}
	if !s.isVM() && s.now.up() && in.Memory > 0 && pve.Int(in.Memory)<<20 < s.now.MaxMem {
		plan.Unseen = []string{"The lower memory limit holds at once, and the kernel may kill processes in the container to meet it."}
	}
	return plan, c.may.Need(s.acl(), schema.Each(edits, func(e edit) string { return e.privilege })...)
}

// number writes a parameter that is 0 when left out.
func number(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

type updated struct {
	reversible
	Pending map[string]string `json:"pending,omitempty" help:"What takes effect only at the next start"`
	Skipped []schema.Skipped  `json:"skipped,omitempty"`
}

func update(ctx context.Context, c *pve.Client, req reconfiguration) (result updated, err error) {
	if result.changed, err = perform(ctx, c, req.request); err != nil {
		return result, err
	}
	ctx, cancel := afterwards(ctx)
	defer cancel()
	if result.Pending, err = pendingOf(ctx, c, req.guest); err != nil {
		result.Skipped = []schema.Skipped{schema.Skip("pending", err)}
	}
	if now, err := pve.Get[config](ctx, c, req.path, nil); err == nil {
		result.Changed = string(now["digest"]) != req.params["digest"]
	}
	if result.Changed {
		result.Undo = req.undo
	}
	return result, nil
}
