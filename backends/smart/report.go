package smart

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"labhand/schema"
)

// wornOut is the share of its rated writes, in percent, from which a drive should be replaced.
const wornOut = 95

// report is what smartctl prints for an ATA, NVMe or SCSI drive.
type report struct {
	Smartctl struct {
		Messages []struct{ String, Severity string } `json:"messages"`
	} `json:"smartctl"`
	Model     string                   `json:"model_name"`
	SCSIModel string                   `json:"scsi_model_name"`
	Serial    string                   `json:"serial_number"`
	Capacity  struct{ Bytes *float64 } `json:"user_capacity"`
	Status    struct{ Passed *bool }   `json:"smart_status"`

	Temperature struct{ Current *float64 } `json:"temperature"`
	PowerOn     struct{ Hours *float64 }   `json:"power_on_time"`

	Attributes struct{ Table []attribute } `json:"ata_smart_attributes"`
	Tests      struct {
		Standard struct{ Table []ataTest }
	} `json:"ata_smart_self_test_log"`

	NVMe struct {
		Used        *float64 `json:"percentage_used"`
		MediaErrors *float64 `json:"media_errors"`
	} `json:"nvme_smart_health_information_log"`
	NVMeTests struct {
		Table []struct {
			Code   coded `json:"self_test_code"`
			Result coded `json:"self_test_result"`
		}
	} `json:"nvme_self_test_log"`

	Defects    *float64 `json:"scsi_grown_defect_list"`
	SCSIUsed   *float64 `json:"scsi_percentage_used_endurance_indicator"`
	SCSIErrors map[string]struct {
		Uncorrected float64 `json:"total_uncorrected_errors"`
	} `json:"scsi_error_counter_log"`
	SCSITest struct{ Result coded } `json:"scsi_self_test_0"`
}

type coded struct {
	Value  int
	String string
}

type attribute struct {
	ID    int
	Name  string
	Value float64
	Raw   struct{ Value uint64 }
}

type ataTest struct {
	Type   coded
	Status coded
}

var lifeLeft = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(SSD_Life_Left|Wear_Leveling_Count|Media_Wearout_Indicator|Percent_Lifetime_Remain|Remaining_Lifetime_Perc)$`)
})

func (r report) drive() Drive {
	d := Drive{
		Model: cmp.Or(r.Model, r.SCSIModel), Serial: r.Serial, Bytes: r.Capacity.Bytes, Celsius: r.Temperature.Current, Hours: r.PowerOn.Hours,
		Reallocated: r.Defects, Uncorrectable: r.NVMe.MediaErrors, WornPercent: cmp.Or(r.NVMe.Used, r.SCSIUsed),
	}
	for _, log := range r.SCSIErrors {
		d.Uncorrectable = new(*cmp.Or(d.Uncorrectable, new(0.0)) + log.Uncorrected)
	}
	for _, a := range r.Attributes.Table {
		d.take(a)
	}
	if d.Celsius != nil && *d.Celsius == 0 { // as a drive without a sensor says
		d.Celsius = nil
	}
	d.Faults = d.faults(r.failedTest())
	switch passed := r.Status.Passed; {
	case passed != nil && !*passed:
		d.Health, d.Faults = Failed, slices.Insert(d.Faults, 0, "SMART failed")
	case len(d.Faults) > 0:
		d.Health = Warning
	case passed != nil:
		d.Health = OK
	default:
		d.Health, d.Unread = r.silence()
	}
	return d
}

// take goes by an attribute's name too, since makers give the same number other meanings.
func (d *Drive) take(a attribute) {
	count := new(float64(a.Raw.Value & 0xffffffff)) // some keep other counters in the upper bytes
	switch {
	case a.ID == 5 && strings.HasPrefix(a.Name, "Realloc"):
		d.Reallocated = count
	case a.ID == 197 && a.Name == "Current_Pending_Sector":
		d.Pending = count
	case a.ID == 198 && strings.Contains(a.Name, "Uncorrect"):
		d.Uncorrectable = count
	// Some drives leave a normalised value at 0 from the day that they are made.
	case lifeLeft().MatchString(a.Name) && a.Value > 0 && a.Value <= 100 && d.WornPercent == nil:
		d.WornPercent = new(100 - a.Value)
	}
}

func (d *Drive) faults(failedTest string) (faults []string) {
	if n := d.Pending; n != nil && *n > 0 {
		faults = append(faults, schema.Count(int(*n), "pending sector"))
	}
	if n := d.Uncorrectable; n != nil && *n > 0 {
		faults = append(faults, schema.Count(int(*n), "uncorrectable error"))
	}
	if failedTest != "" {
		faults = append(faults, fmt.Sprintf("a self-test failed (%s)", failedTest))
	}
	if worn := d.WornPercent; worn != nil && *worn >= wornOut {
		faults = append(faults, fmt.Sprintf("worn out, with %.0f%% of its life used", *worn))
	}
	return faults
}

// failedTest names the newest failure that no later long test has outdated. The logs are newest first.
func (r report) failedTest() string {
	const long = 2
	for _, t := range r.Tests.Standard.Table {
		if outcome := t.Status.Value >> 4; outcome >= 3 && outcome <= 8 {
			return t.Status.String
		} else if outcome == 0 && t.Type.Value&0x7f == long {
			break
		}
	}
	for _, t := range r.NVMeTests.Table {
		if t.Result.Value >= 5 && t.Result.Value <= 7 {
			return t.Result.String
		} else if t.Result.Value == 0 && t.Code.Value == long {
			break
		}
	}
	if result := r.SCSITest.Result; result.Value >= 3 && result.Value <= 7 {
		return result.String
	}
	return ""
}

// silence explains a report without a verdict. A virtual disk has none, and nothing is amiss.
func (r report) silence() (health Health, unread string) {
	for _, message := range r.Smartctl.Messages {
		switch {
		case strings.HasPrefix(message.String, "Device is in "):
			return Asleep, ""
		case message.Severity == "error" && r.Model+r.SCSIModel+r.Serial == "":
			return Unknown, message.String
		}
	}
	return Unknown, ""
}
