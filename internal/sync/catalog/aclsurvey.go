package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/journal"
	"github.com/kferry/kferry/internal/journal/store"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/sync/access"
)

// aclSurveyor gathers the facts that package access decides from. It is not safe for concurrent use.
type aclSurveyor struct {
	*Catalog
	flows              *surveyor
	onSource, onTarget baseline
}

func (c *Catalog) newACLSurveyor() *aclSurveyor {
	return &aclSurveyor{Catalog: c, flows: newSurveyor(c.flow)}
}

// close lets go of other flows' journals. They are opened again if the surveyor is used after that.
func (s *aclSurveyor) close() { s.flows.close() }

// aclView is one look at both clusters' ACLs and the flow's journal.
type aclView struct {
	mirrors []flow.Mirror
	partial bool // mirrors are only some of those that the flow copies

	source, target       access.Index
	sourceErr, targetErr error
	journalsErr          error // of other flows

	saved map[string]journal.Access // by target topic
}

// look fails only for the journal. What a failed listing means is for the caller to say.
func (s *aclSurveyor) look(ctx context.Context, mirrors []flow.Mirror) (*aclView, error) {
	view := &aclView{mirrors: mirrors, saved: map[string]journal.Access{}}
	view.source, view.sourceErr = describeACLs(ctx, s.source)
	view.target, view.targetErr = describeACLs(ctx, s.target)
	if kafka.HasNoACLs(view.targetErr) {
		return view, nil
	}
	if err := s.flow.Journal.Sync(ctx); err != nil {
		return nil, err
	}
	// A fence is there to send applications to the target, so it must not follow them.
	for _, fence := range s.flow.Fences(false) {
		view.source.Remove(access.Binding{ACL: fence.ACL, Name: fence.Name})
	}
	s.flow.Journal.View(func(state *journal.State) {
		for _, record := range journal.All[journal.Access](state) {
			view.saved[record.Target] = record
		}
	})
	return view, nil
}

// copies returns the facts about each topic that the flow copies to, or once did.
func (s *aclSurveyor) copies(ctx context.Context, view *aclView) ([]*access.Copy, error) {
	if err := s.tryBaselines(ctx, view); err != nil {
		return nil, err
	}
	if len(view.source)+len(view.target)+len(view.saved) == 0 && s.onSource.withoutACLs != access.Open && s.onTarget.withoutACLs == access.Closed {
		return nil, nil
	}
	copies, err := s.current(ctx, view)
	if err != nil {
		return nil, err
	}
	if !view.partial {
		former, err := s.former(ctx, view)
		if err != nil {
			return nil, err
		}
		copies = append(copies, former...)
	}
	sourceID, err := s.source.ClusterID(ctx)
	if err != nil {
		return nil, err
	}
	logins := []string{s.target.Principal(), s.flow.To.Logs.Client.Principal()}
	for _, c := range copies {
		c.Cluster, c.Saved, c.OnSource = sourceID, view.saved[c.Target], view.source.On(c.Topic)
		c.SourceDefault, c.TargetDefault, c.Logins, c.SuperUser = s.onSource.withoutACLs, s.onTarget.withoutACLs, logins, s.onTarget.superUser
		if view.sourceErr != nil { // no answer is no revocation
			for _, a := range c.Saved.Source {
				c.OnSource = append(c.OnSource, access.Binding{ACL: a, Name: c.Topic})
			}
		}
	}
	return copies, s.addOtherFlows(ctx, view, copies)
}

// current returns the topics that the flow copies to.
func (s *aclSurveyor) current(ctx context.Context, view *aclView) ([]*access.Copy, error) {
	roles, err := s.flows.roles(ctx, view.mirrors)
	if err != nil {
		return nil, err
	}
	var copies []*access.Copy
	for _, m := range view.mirrors {
		c := &access.Copy{Topic: m.Name, Target: m.Target}
		saved, known := view.saved[m.Target]
		switch {
		case roles[m.Name] == replica:
			c.Role = access.Copied
		case roles[m.Name] == peer && known && !saved.Original: // consumers that have failed over keep their rights
			c.Role = access.Copied
		case roles[m.Name] == peer:
			c.Role = access.Shared
		default:
			c.Role = access.Original
		}
		copies = append(copies, c)
	}
	return copies, nil
}

// former returns the topics that the flow once copied to.
func (s *aclSurveyor) former(ctx context.Context, view *aclView) ([]*access.Copy, error) {
	topics := map[string]string{} // by target topic
	for _, known := range store.Get(s.flow.Journal, (*journal.State).Copies) {
		// Without a record, only the name can show that the topic is no original.
		if known.Topic != known.Target {
			topics[known.Target] = known.Topic
		}
	}
	for target, record := range view.saved {
		topics[target] = record.Topic
	}
	for _, m := range view.mirrors {
		delete(topics, m.Target)
	}
	if len(topics) == 0 {
		return nil, nil
	}
	live, err := s.flow.Journal.TopicLists()
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(topics))
	found, err := s.target.ListTopics(ctx, names)
	if err != nil {
		return nil, err
	}
	var copies []*access.Copy
	for _, name := range names {
		c := &access.Copy{Topic: topics[name], Target: name, Role: access.Retired}
		switch route := s.flow.RouteTopic(c.Topic, live); {
		case found.Lacks(name):
			c.Role = access.Gone
		case view.saved[name].Original:
			c.Role = access.Shared
		case route.Copied && route.Target == name:
			c.Role = access.Copied // the source has lost or hidden the topic, which is when its copy is needed most
		}
		copies = append(copies, c)
	}
	return copies, nil
}

// lookAgain renews what the copies know of the target and of other flows.
func (s *aclSurveyor) lookAgain(ctx context.Context, view *aclView, copies []*access.Copy) (err error) {
	if view.target, err = describeACLs(ctx, s.target); err != nil {
		return err
	}
	return s.addOtherFlows(ctx, view, copies)
}

// addOtherFlows has to follow the listings. An ACL that kferry made is then in a journal, if it was listed.
func (s *aclSurveyor) addOtherFlows(ctx context.Context, view *aclView, copies []*access.Copy) error {
	targetID, err := s.target.ClusterID(ctx)
	if err != nil {
		return err
	}
	intoTarget, targetErr := s.readWriters(ctx, s.flows.onTarget)
	var intoSource map[string][]access.Writer
	var sourceErr error
	if slices.ContainsFunc(copies, s.mayShareName) {
		intoSource, sourceErr = s.readWriters(ctx, s.flows.onSource)
		if problem.Is(sourceErr, problem.Denied) { // the user of a one-way flow needs no right to a journal on the source
			sourceErr = nil
		}
	}
	for _, c := range copies {
		c.OnTarget, c.Others = view.target.On(c.Target), intoTarget[c.Target]
		c.Echoes, c.FedBy = access.Echoes(intoSource[c.Topic], c.Others, targetID)
		if err := cmp.Or(targetErr, sourceErr); err != nil && (s.mayShareName(c) || len(c.Others) > 0) {
			c.Unsure, view.journalsErr = true, err
		}
		c.Unsure = c.Unsure || view.sourceErr != nil
	}
	return nil
}

func (s *aclSurveyor) mayShareName(c *access.Copy) bool {
	return !s.flow.IsPrefixed(c.Topic, c.Target)
}
