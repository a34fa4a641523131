package schemas

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/kafka/registry"
)

// FollowMoves opens the subjects whose applications have moved to the target, and locks those whose applications have
// left it again. It needs only the target, and returns how many it has changed.
func FollowMoves(ctx context.Context, f *flow.Flow) (changed int, err error) {
	return onTarget(f, func(target *registry.Client) (int, error) { return followMoves(ctx, f, target, isBehindItsMove) })
}

// OpenAll opens every subject that the flow has locked, since nothing will know of them once it is retired.
func OpenAll(ctx context.Context, f *flow.Flow) (opened int, err error) {
	return onTarget(f, func(target *registry.Client) (int, error) {
		locked := Locked(f)
		return len(locked), parallel.Try(ctx, locked, atOnce, func(ctx context.Context, _ int, name string) error { return target.Unlock(ctx, name) })
	})
}

// Locked returns the subjects of the target that take no registration because of the flow.
func Locked(f *flow.Flow) (names []string) {
	_, target := f.Registries()
	for name, subject := range takenBy(f.Journal, target.Context) {
		if !subject.Open && f.Schemas.Enabled {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func onTarget(f *flow.Flow, change func(*registry.Client) (int, error)) (int, error) {
	if !f.Schemas.Enabled {
		return 0, nil
	}
	_, settings := f.Registries()
	target, err := registry.Open(settings, f.Log)
	if err != nil {
		return 0, err
	}
	defer target.Close()
	return change(target)
}

func isBehindItsMove(s journal.TakenSubject) bool { return s.Open != s.Moved }

// followMoves gives some of the subjects the mode that their last move calls for.
func followMoves(ctx context.Context, f *flow.Flow, target *registry.Client, chosen func(journal.TakenSubject) bool) (int, error) {
	if err := f.Journal.Sync(ctx); err != nil {
		return 0, err
	}
	due := slices.DeleteFunc(slices.Collect(maps.Values(takenBy(f.Journal, target.Context))), func(s journal.TakenSubject) bool { return !chosen(s) })
	var opened, locked []journal.Record
	for _, s := range due {
		if s.Open = s.Moved; s.Open {
			opened = append(opened, s.Subject)
		} else {
			locked = append(locked, s.Subject)
		}
	}
	// The journal never calls a subject open that may be locked.
	if err := f.Journal.Append(ctx, locked...); err != nil {
		return 0, err
	}
	if err := parallel.Try(ctx, due, atOnce, func(ctx context.Context, _ int, s journal.TakenSubject) (err error) {
		if s.Moved {
			err = target.Unlock(ctx, s.Name)
		} else {
			err = target.Lock(ctx, s.Name)
		}
		if err != nil {
			return fmt.Errorf("the mode of subject %s on %s cannot be set: %w", s.Name, f.Target, err)
		}
		return nil
	}); err != nil {
		return 0, err
	}
	return len(due), f.Journal.Append(ctx, opened...)
}
