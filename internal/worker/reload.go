package worker

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/inspect/status"
)

// filePoll is how often the file and its providers are looked at. A change counts once two looks agree, so that
// nothing is read while it is being written.
const filePoll = time.Second

// errChanged stops a flow that is about to start again with other settings.
var errChanged = errors.New("the flow's settings have changed")

// fileFollower is what a worker remembers between two looks at its file.
type fileFollower struct {
	*Worker
	problems *problem.Log

	seen, tried config.Secret // texts of the file
	refusal     error         // of the text that was tried
	refreshed   *config.File  // with the providers' values at the last look, if those had changed
}

// followFile returns when ctx ends.
func (w *Worker) followFile(ctx context.Context) {
	f := fileFollower{Worker: w, problems: problem.NewLog(w.log)}
	ticker := time.NewTicker(filePoll)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.Hangups:
			f.lookAtFile(ctx, true)
		case <-ticker.C:
			f.lookAtFile(ctx, false)
			f.lookAtProviders(ctx)
		}
	}
}

func (f *fileFollower) lookAtFile(ctx context.Context, asked bool) {
	text, same, err := f.file.TextNow()
	settled := err == nil && text == f.seen
	if f.seen = text; asked || f.Watch && !same && settled && text != f.tried {
		f.tried, f.refusal = text, f.reload(ctx)
		same = same || f.refusal == nil
	}
	state := status.FileState{Changed: !same}
	if same {
		f.tried = config.Secret{}
	} else if text == f.tried && f.refusal != nil {
		state.Refusal = f.refusal.Error()
	}
	f.fileState.Store(&state)
}

func (f *fileFollower) reload(ctx context.Context) error {
	file, err := f.file.Reload()
	if err == nil {
		err = f.apply(ctx, file)
	}
	if p := problem.From(err); p != nil {
		f.log.Error("the file is refused, and the settings stay as they were", "kind", p.Kind, "cause", p.Cause, "remedy", p.Remedy)
		return err
	}
	f.logWarnings()
	return nil
}

func (f *fileFollower) lookAtProviders(ctx context.Context) {
	before := f.refreshed
	var err error
	if f.refreshed, err = f.file.Refreshed(); f.refreshed != nil && f.refreshed.SameAs(before) {
		err = f.apply(ctx, f.refreshed)
	}
	f.problems.Report("reading the providers' values again", err)
}

// apply puts a file in force, or changes nothing. Flows whose settings are the same go on undisturbed.
func (w *Worker) apply(ctx context.Context, file *config.File) error {
	next, err := w.prepare(file)
	if err != nil {
		return err
	}
	ending, beginning := without(w.supervisors(), next), without(next, w.supervisors())
	var added, changed, removed []string
	for _, s := range ending {
		if slices.ContainsFunc(beginning, s.hasSameName) {
			changed = append(changed, s.flow.Name())
			s.stop(errChanged)
		} else {
			removed = append(removed, s.flow.Name())
			s.stop(nil)
		}
	}
	for _, s := range beginning {
		if !slices.ContainsFunc(ending, s.hasSameName) {
			added = append(added, s.flow.Name())
		}
	}
	for _, s := range ending {
		<-s.ended
	}
	w.reloaded.Store(true)
	file.Replace(w.file)
	w.file = file
	w.budget.Resize(file.MemoryBytes, len(next))
	w.clusters.keepThoseOf(without(next, beginning))
	w.flows.Store(&next)
	w.begin(ctx, beginning)
	w.keepWatchersOf(next)
	for _, s := range ending {
		s.flow.Close()
	}
	w.log.Info("settings reloaded", "file", file.Name, "added", added, "changed", changed, "removed", removed)
	return nil
}

func (s *supervisor) hasSameName(other *supervisor) bool { return s.flow.Name() == other.flow.Name() }
