package smart

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"labhand/backends/machine"
)

func TestAnOverallPassHidesNoFault(t *testing.T) {
	const (
		passed          = `"smart_status": {"passed": true}, `
		readFailure     = `{"type": {"value": 1}, "status": {"value": 121, "string": "Completed: read failure"}}`
		shortOK, longOK = `{"type": {"value": 1}, "status": {"value": 0}}`, `{"type": {"value": 2}, "status": {"value": 0}}`
	)
	attributes := func(rows string) string { return passed + `"ata_smart_attributes": {"table": [` + rows + `]}` }
	tests := func(rows ...string) string {
		return passed + `"ata_smart_self_test_log": {"standard": {"table": [` + strings.Join(rows, ",") + `]}}`
	}
	for fields, want := range map[string]string{
		`"smart_status": {"passed": false}`:                                                               "failed: SMART failed",
		attributes(`{"id": 198, "name": "Offline_Uncorrectable", "raw": {"value": 2}}`):                   "warning: 2 uncorrectable errors",
		attributes(`{"id": 198, "name": "Host_Reads_GiB", "raw": {"value": 9000}}`):                       "ok: ",
		attributes(`{"id": 5, "name": "Reallocated_Sector_Ct", "raw": {"value": 4}}`):                     "ok: ",
		attributes(`{"id": 177, "name": "Wear_Leveling_Count", "value": 1}`):                              "warning: worn out, with 99% of its life used",
		attributes(`{"id": 177, "name": "Wear_Leveling_Count", "value": 0}`):                              "ok: ",
		tests(shortOK, readFailure):                                                                       "warning: a self-test failed (Completed: read failure)",
		tests(longOK, readFailure):                                                                        "ok: ",
		tests(`{"type": {"value": 2}, "status": {"value": 25, "string": "Aborted by host"}}`):             "ok: ",
		passed + `"nvme_smart_health_information_log": {"percentage_used": 104}`:                          "warning: worn out, with 104% of its life used",
		passed + `"nvme_self_test_log": {"table": [{"self_test_result": {"value": 7, "string": "bad"}}]}`: "warning: a self-test failed (bad)",
		passed + `"scsi_error_counter_log": {"read": {"total_uncorrected_errors": 1}, "write": {}}`:       "warning: 1 uncorrectable error",
		`"scsi_model_name": "QEMU HARDDISK"`:                                                              "unknown: ",
		`"smartctl": {"messages": [{"string": "Device is in SLEEP mode, exit(2)"}]}`:                      "asleep: ",
		`"smartctl": {"messages": [{"string": "Permission denied", "severity": "error"}]}`:                "unknown: Permission denied",
	} {
		var r report
		if err := json.Unmarshal([]byte("{"+fields+"}"), &r); err != nil {
			t.Fatal(err)
		}
		if d := r.drive(); string(d.Health)+": "+strings.Join(d.Faults, ", ")+d.Unread != want {
			t.Errorf("%s gives %+v, want %s", fields, d, want)
		}
	}
}

func TestASATADriveIsNamedAsOneSoThatDetectionCannotWakeIt(t *testing.T) {
	vendors := []machine.File{{Path: "/sys/block/sda/device/vendor", Data: []byte("ATA     \n")}, {Path: "/sys/block/sdb/device/vendor", Data: []byte("WD\n")}}
	for d, want := range map[device][]string{
		{"/dev/sda", "scsi"}: {"--device", "sat"}, {"/dev/sdb", "scsi"}: nil, {"/dev/bus/0", "megaraid,4"}: {"--device", "megaraid,4"},
	} {
		if got := typeOf(d, vendors); !slices.Equal(got, want) {
			t.Errorf("%v is asked with %q", d, got)
		}
	}
}
