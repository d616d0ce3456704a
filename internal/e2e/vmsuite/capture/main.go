// Capture prints, as a recording, what labhand reads of this machine's storage and drives.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"time"

	"labhand/backends/linux"
	"labhand/backends/machine"
	"labhand/backends/machine/machinetest"
	"labhand/backends/smart"
)

func main() {
	ctx, recording := context.Background(), machinetest.Record(machine.Local{})
	_, disksErr := linux.New(recording, time.Minute).Disks(ctx)
	_, drivesErr := smart.Drives(ctx, recording)
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", " ")
	if err := errors.Join(disksErr, drivesErr, out.Encode(recording)); err != nil {
		log.Fatal(err)
	}
}
