package state

import (
	"os"
	"syscall"
)

// TakePost makes this process the only one with some duty, until leave is called or it ends. leave is nil if another has it.
func (s *Store) TakePost(name string) (leave func(), err error) {
	if err := s.prepare(); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(s.path(name+".post"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if flock(file, syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return nil, file.Close()
	}
	return func() {
		unlock(file)
		_ = file.Close()
	}, nil
}

// PostTaken reports whether some process has a duty.
func (s *Store) PostTaken(name string) bool { return held(s.path(name + ".post")) }
