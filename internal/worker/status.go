package worker

import (
	"slices"

	"github.com/kferry/kferry/internal/inspect/status"
)

// Monitors returns the view of each flow. They answer from the start, and a reload replaces some.
func (w *Worker) Monitors() []*status.Monitor {
	var monitors []*status.Monitor
	for _, s := range w.supervisors() {
		monitors = append(monitors, s.monitor)
	}
	return monitors
}

func (s *supervisor) running() *status.Running {
	r := s.current.Load()
	if r == nil {
		return nil
	}
	return &status.Running{
		Pump: r.pump, Journal: r.flow.Journal, Member: r.member.State(), Topics: r.topics.mirrors(), Groups: r.groups.Snapshot(),
		Copies: slices.Concat(r.catalog.Wide(), r.outlook.Stalled()),
	}
}
