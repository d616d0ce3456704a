package schema

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"
)

type (
	progressKey struct{}
	guardKey    struct{}
	targetKey   struct{}
	shutdownKey struct{}
)

// WithProgress sets where a call's progress goes.
func WithProgress(ctx context.Context, report func(message string)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

// Progress tells whoever waits for a slow call how far it has come.
func Progress(ctx context.Context, format string, args ...any) {
	if report, ok := ctx.Value(progressKey{}).(func(string)); ok {
		report(Text(ctx, fmt.Sprintf(format, args...)))
	}
}

// Guard applies the operator's rules while a call runs.
type Guard interface {
	// Admit is asked before a target is used.
	Admit(target string) error
	// Touch is asked when a read tool has resolved the object that it was given.
	Touch(target string, object Object) error
	// Leave is asked before a target's answer, or its error, is used.
	Leave(target string) error
}

// WithGuard sets a call's guard.
func WithGuard(ctx context.Context, guard Guard) context.Context {
	return context.WithValue(ctx, guardKey{}, guard)
}

// Touch lets the rules see the objects that a read tool is about to read. A read tool that takes a
// name calls it once the name is resolved, and returns its error. In a plan it does nothing, so
// reads and plans can share their look-up.
func Touch(ctx context.Context, objects ...Object) (first error) {
	if guard, ok := ctx.Value(guardKey{}).(Guard); ok {
		// The rules see them all, so that the strictest decides.
		for _, object := range objects {
			first = cmp.Or(first, guard.Touch(TargetOf(ctx), object))
		}
	}
	return first
}

// Permits fails if the rules keep an object from a read that comes across it, as the journal does
// a container. Unlike Touch it asks nobody, and the read goes on without that object.
func Permits(ctx context.Context, object Object) error {
	if guard, ok := ctx.Value(guardKey{}).(interface {
		Permits(target string, object Object) error
	}); ok {
		return guard.Permits(TargetOf(ctx), object)
	}
	return nil
}

// WithShutdown sets the context that ends when labhand begins to shut down.
func WithShutdown(ctx, shutdown context.Context) context.Context {
	return context.WithValue(ctx, shutdownKey{}, shutdown)
}

// UntilShutdown returns a context that also ends when labhand shuts down, which otherwise waits for
// a change. It is for watching the effect of one that may be the very cause, such as a reboot.
func UntilShutdown(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if shutdown, ok := ctx.Value(shutdownKey{}).(context.Context); ok {
		stop := context.AfterFunc(shutdown, cancel)
		return ctx, func() { stop(); cancel() }
	}
	return ctx, cancel
}

// TargetOf returns the name of the target that a tool is running on.
func TargetOf(ctx context.Context) string {
	name, _ := ctx.Value(targetKey{}).(string)
	return name
}

// Map runs f on every item, at most limit at once, and returns results and errors in the items'
// order. Tools use it instead of the go statement, since it turns a panic into that item's error.
func Map[In, Out any](ctx context.Context, limit int, items []In, f func(context.Context, In) (Out, error)) ([]Out, []error) {
	outs, errs := make([]Out, len(items)), make([]error, len(items))
	places := make(chan struct{}, max(1, limit))
	var wg sync.WaitGroup
	for i, item := range items {
		run := func() {
			defer func() { <-places }()
			defer Recover(&errs[i])
			outs[i], errs[i] = f(ctx, item)
		}
		if places <- struct{}{}; len(items) == 1 {
			run()
		} else {
			wg.Go(run)
		}
	}
	wg.Wait()
	return outs, errs
}

// All runs each function at once, as Map does, and returns the first error in their order.
func All(ctx context.Context, steps ...func(context.Context) error) error {
	_, errs := Map(ctx, len(steps), steps, func(ctx context.Context, step func(context.Context) error) (struct{}, error) {
		return struct{}{}, step(ctx)
	})
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// Sooner returns a context that ends that much before ctx does, or half way there if that is later.
// It leaves time to hand in what was found.
func Sooner(ctx context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, deadline.Add(-min(by, time.Until(deadline)/2)))
}

// Sleep waits for d, or returns the context's error if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

type panicError struct{ value string }

func (p panicError) Error() string { return "labhand has a bug: " + p.value }

// Recover turns a panic into an error and logs its stack. It must be deferred.
func Recover(err *error) {
	if value := recover(); value != nil {
		bug := panicError{fmt.Sprint(value)}
		slog.Error("recovered from a panic", "panic", bug.value, "stack", string(debug.Stack()))
		*err = Errorf(Failed, "%w", bug).Hint("Other calls are not affected")
	}
}
