package worker

import (
	"slices"

	"github.com/kferry/kferry/internal/inspect/status"
)

// Monitors returns the view of each flow. They answer from the start, and follow the flows during Run.
func (w *Worker) Monitors() []*status.Monitor {
	monitors := make([]*status.Monitor, len(w.flows))
	for i, f := range w.flows {
		monitors[i] = f.monitor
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
