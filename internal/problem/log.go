package problem

import (
	"log/slog"
	"sync"
)

// Log reports problems that last: once when one begins or changes, and once when it ends. A cause that
// stops several jobs, such as a cluster that is down, is one problem.
type Log struct {
	log *slog.Logger

	mu      sync.Mutex
	current map[string]*Problem
}

// NewLog returns a Log that writes to log.
func NewLog(log *slog.Logger) *Log {
	return &Log{log: log, current: map[string]*Problem{}}
}

// Report notes the outcome of the latest attempt at a job, such as "topic discovery". A nil error
// means that it worked.
func (l *Log) Report(job string, err error) {
	now := From(err)
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.current[job]
	if now == nil {
		if delete(l.current, job); before != nil && !l.lasts(before.Cause) {
			l.log.Info("works again", "job", job)
		}
		return
	}
	if !l.lasts(now.Cause) {
		l.log.Warn("failing", "job", job, "kind", now.Kind, "cause", now.Cause, "remedy", now.Remedy)
	}
	l.current[job] = now
}

func (l *Log) lasts(cause string) bool {
	for _, p := range l.current {
		if p.Cause == cause {
			return true
		}
	}
	return false
}

// Current returns the problems that have not ended, by job.
func (l *Log) Current() map[string]Problem {
	l.mu.Lock()
	defer l.mu.Unlock()
	current := make(map[string]Problem, len(l.current))
	for job, p := range l.current {
		current[job] = *p
	}
	return current
}

// Forget drops the problems of jobs that this worker no longer does.
func (l *Log) Forget(jobs ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, job := range jobs {
		delete(l.current, job)
	}
}
