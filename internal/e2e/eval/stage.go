package main

import (
	"errors"
	"fmt"
	"slices"
	"testing"
)

// stage stands in for a test, so that a program can drive the lab with package rig.
type stage struct {
	testing.TB
	cleanups []func()
	err      error
}

// halt is what a stage panics with, where a test would end.
type halt struct{}

// staged runs play and then its clean-ups, and returns all that they found wrong.
func staged(play func(testing.TB)) error {
	s := &stage{}
	func() {
		defer func() {
			for _, cleanup := range slices.Backward(s.cleanups) {
				cleanup()
			}
		}()
		defer func() {
			if r := recover(); r != nil && r != (halt{}) {
				panic(r)
			}
		}()
		play(s)
	}()
	return s.err
}

func (s *stage) Helper()             {}
func (s *stage) Logf(string, ...any) {}
func (s *stage) Cleanup(f func())    { s.cleanups = append(s.cleanups, f) }
func (s *stage) Skip(args ...any)    { s.Fatal(args...) }
func (s *stage) Fatal(args ...any)   { s.Fatalf("%s", fmt.Sprint(args...)) }

func (s *stage) Errorf(format string, args ...any) {
	s.err = errors.Join(s.err, fmt.Errorf(format, args...))
}

func (s *stage) Fatalf(format string, args ...any) {
	s.Errorf(format, args...)
	panic(halt{})
}
