package machine_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"labhand/backends/machine"
)

// hangMount mounts a file system whose server never answers on /hung.
func hangMount(t *testing.T) {
	sh(t, "[ -e /dev/fuse ] || mknod /dev/fuse c 10 229; mkdir /hung; mkfifo -m 666 /pipe")
	fd, err := syscall.Open("/dev/fuse", os.O_RDWR|syscall.O_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	device := os.NewFile(uintptr(fd), "/dev/fuse")
	t.Cleanup(func() { _ = device.Close(); sh(t, "umount -l /hung") })
	mount := exec.Command("mount", "-i", "-t", "fuse", "-o", "fd=3,rootmode=40000,user_id=0,group_id=0,allow_other", "nas:", "/hung")
	mount.ExtraFiles = []*os.File{device}
	if out, err := mount.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func hanging(t *testing.T, m machine.Machine) {
	if data, err := machine.ReadFile(t.Context(), m, "/pipe"); err == nil {
		t.Errorf("a named pipe gave %q", data)
	}
	// More than sshd has sessions.
	for i := range 12 {
		pattern := []string{fmt.Sprint("/hung/", i), "/hung/*"}[i%2]
		if _, err := m.ReadFiles(machine.WithReadLimit(t.Context(), 30*time.Millisecond), pattern); !errors.Is(err, machine.ErrHung) {
			t.Fatalf("%s gave %v", pattern, err)
		}
	}
	if data, err := machine.ReadFile(t.Context(), m, "/data/f1"); err != nil || len(data) == 0 {
		t.Errorf("afterwards a file gave %q, %v", data, err)
	}
}
