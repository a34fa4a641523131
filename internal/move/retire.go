package move

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/record/mm2"
	"github.com/kferry/kferry/internal/sync/schemas"
)

// Retirement is the plan or the result of removing what a flow keeps for itself on its target.
type Retirement struct {
	Source   string   `json:"source"`
	Target   string   `json:"target"`
	Applied  bool     `json:"applied"`
	Topics   []string `json:"topics"` // in the order in which they go
	Groups   []string `json:"groups"`
	Warnings []string `json:"warnings,omitempty"`
}

// ErrRunning says that a flow cannot be retired, since something runs it.
var ErrRunning = errors.New("the flow runs")

// PlanRetirement lists the flow's own topics and groups. It needs only the target.
func (mover *Mover) PlanRetirement(ctx context.Context) (*Retirement, error) {
	f := mover.flow
	if err := mover.requireStopped(ctx); err != nil {
		return nil, err
	}
	listed, err := f.To.Admin.ListTopics(ctx, nil)
	if err != nil {
		return nil, err
	}
	plan := &Retirement{Source: f.Source, Target: f.Target, Topics: []string{}, Groups: []string{}}
	// The journal goes last, so that a retirement which is cut short can be finished.
	own := []string{f.CheckpointsTopic(), f.WorkersTopic(), f.JournalTopic()}
	if f.MM2.OffsetsTopic == mm2.OffsetsTopic(f.Source) && listed.Lacks("mm2-configs."+f.Source+".internal") {
		own = slices.Insert(own, 0, f.MM2.OffsetsTopic) // no MirrorMaker 2 has used it
	}
	copies, err := mover.copiesOnTarget(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range own {
		if !listed.Lacks(name) && !copies[name] && !mover.isShared(name) {
			plan.Topics = append(plan.Topics, name)
		}
	}
	if exists, err := f.To.Admin.HasGroup(ctx, f.WorkerGroup()); err != nil {
		return nil, err
	} else if exists {
		plan.Groups = append(plan.Groups, f.WorkerGroup())
	}
	if locked := schemas.Locked(f); len(locked) > 0 {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("%s in the registry of %s will take registrations again", display.Plural(len(locked), "subject"), f.Target))
	}
	if fences := f.Fences(false); len(fences) > 0 {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("%s stays fenced, and 'kferry rollback' will no longer know the %s", f.Source, display.Plural(len(fences), "ACL")))
	}
	if slices.ContainsFunc(f.File.AllFlows, func(other config.Flow) bool { return other.Source == f.Target && other.Target == f.Source }) {
		plan.Warnings = append(plan.Warnings, fmt.Sprintf("groups that move back to %s will read again what they had read of its copies", f.Source))
	}
	return plan, nil
}

func (mover *Mover) requireStopped(ctx context.Context) error {
	f := mover.flow
	for group, who := range map[string]string{f.WorkerGroup(): "kferry", f.MM2.Group: "MirrorMaker 2"} {
		members, err := f.To.Admin.CountMembers(ctx, group)
		if err != nil {
			return err
		} else if members > 0 {
			return &problem.Problem{
				Kind: problem.Config, Cause: fmt.Sprintf("%s runs %s with %s", who, f.Name(), display.Plural(members, "worker")),
				Remedy: "stop them first, or restart them without this flow", Err: ErrRunning,
			}
		}
	}
	return nil
}

// copiesOnTarget returns the names that any flow has copied to. A rename can give a copy any name.
func (mover *Mover) copiesOnTarget(ctx context.Context) (map[string]bool, error) {
	into := mover.flow.Neighbours(mover.flow.To.Logs)
	defer into.Close()
	flows, err := into.Read(ctx, nil)
	copies := map[string]bool{}
	for _, n := range flows {
		n.Journal.View(func(state *journal.State) {
			for _, target := range state.CopiedNames {
				copies[target] = true
			}
		})
	}
	return copies, err
}

// isShared reports whether another flow of the file keeps its checkpoints in a topic, as under an equal alias.
func (mover *Mover) isShared(topic string) bool {
	return slices.ContainsFunc(mover.flow.File.AllFlows, func(other config.Flow) bool {
		return other.Target == mover.flow.Target && other.Source != mover.flow.Source && other.CheckpointsTopic() == topic
	})
}

// Retire carries out a plan.
func (mover *Mover) Retire(ctx context.Context, plan *Retirement) error {
	if err := mover.requireStopped(ctx); err != nil {
		return err
	}
	if _, err := schemas.OpenAll(ctx, mover.flow); err != nil {
		return err
	}
	for _, group := range plan.Groups {
		if err := mover.flow.To.Admin.DeleteGroup(ctx, group); err != nil {
			return err
		}
	}
	for _, topic := range plan.Topics {
		if err := mover.flow.To.Admin.DeleteTopic(ctx, topic); err != nil {
			return err
		}
	}
	plan.Applied = true
	return nil
}
