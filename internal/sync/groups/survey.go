package groups

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kferry/kferry/internal/base/parallel"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/kafka/logs"
	"github.com/kferry/kferry/internal/offsets/placement"
	"github.com/kferry/kferry/internal/offsets/translate"
)

// PartitionsAtOnce is how many partitions are worked on side by side. Their requests are shared.
const PartitionsAtOnce = 128

// Surveyor reads what package placement decides from. It changes nothing on any cluster. It keeps its readers
// and the last answers, which only save work: each call stands on its own. Calls must not overlap.
type Surveyor struct {
	flow           *flow.Flow
	source, target *clusterReaders
	thirds         map[string]*clusterReaders // by alias
	syncs          map[string]*offsetSyncs    // by flow name, for those between the source and the target
	memory         placement.Memory
	apps           applications
}

// NewSurveyor returns a Surveyor for a flow that has all its clients. It must be closed before the flow.
func NewSurveyor(f *flow.Flow) *Surveyor {
	s := &Surveyor{flow: f, thirds: map[string]*clusterReaders{}, syncs: map[string]*offsetSyncs{}}
	s.source, s.target = s.newReaders(f.From), s.newReaders(f.To)
	clusters := map[string]*logs.Cluster{f.Source: f.From.Logs, f.Target: f.To.Logs}
	for _, other := range f.File.AllFlows {
		home, otherHome := clusters[other.Source], clusters[other.Target]
		if home == nil || otherHome == nil {
			continue
		}
		if other.MM2.OffsetSyncsOnTarget {
			home = otherHome
		}
		s.syncs[other.Name()] = newOffsetSyncs(home, other.MM2.OffsetSyncsTopic)
	}
	return s
}

// Close ends the requests that are out, and the clients of third clusters.
func (s *Surveyor) Close() {
	for _, readers := range slices.AppendSeq([]*clusterReaders{s.source, s.target}, maps.Values(s.thirds)) {
		readers.close()
	}
}

// thirdReaders returns the source of another flow, or nil if its keys are on other workers' hosts only.
func (s *Surveyor) thirdReaders(settings config.Flow) *clusterReaders {
	if known := s.thirds[settings.Source]; known != nil && !known.third.SourceAdmin.SameView(settings.SourceAdmin) &&
		known.third.Name() == settings.Name() { // a reload has changed its login
		known.close()
		delete(s.thirds, settings.Source)
	}
	if s.thirds[settings.Source] == nil {
		other := flow.New(s.flow.File, settings, s.flow.Log)
		if other.Connect(flow.OnSource) != nil {
			other.Close()
			return nil
		}
		s.thirds[settings.Source] = s.newReaders(other.From)
		s.thirds[settings.Source].third = other
	}
	return s.thirds[settings.Source]
}

// Scope says which groups a survey takes, and how hard it tries.
type Scope struct {
	Groups []string          // if nil, all that the flow's lists pass
	Topics []string          // by their names on the source; if empty, all
	Budget *translate.Budget // if set, the survey is background work
}

// Survey is where the source's groups stand.
type Survey struct {
	placement.Result
	*Map                      // nil after background work that found no group
	At      time.Time         // the source's offsets are at least this new
	Partial error             // why some groups may be missing
	Stored  *CheckpointsTopic // the flow's own

	Listed  map[string]kafka.GroupState // all the groups of the source
	Shares  map[string]bool             // the names of the share groups
	LeftOut []string                    // groups that read copied topics, and that the flow's lists do not pass
	Apps    map[string][]string         // the state topics of those groups that are Kafka Streams applications

	flow   *flow.Flow
	unheld map[string]bool // applications that have commits, none of which their copied state matches
}

// Survey translates the offsets of the source's groups.
func (s *Surveyor) Survey(ctx context.Context, scope Scope) (*Survey, error) {
	survey := &Survey{At: time.Now(), Stored: s.target.checkpointsIn(s.flow.CheckpointsTopic()), flow: s.flow}
	groups, err := s.readGroups(ctx, scope, survey)
	if err != nil || len(groups) == 0 && scope.Budget != nil {
		return survey, err
	}
	// The journals are read after the commits, so they account for every record that a group has read.
	if survey.Map, err = s.Map(ctx); err != nil {
		return nil, err
	}
	if err := s.findApps(ctx, survey, groups, scope.Budget != nil); err != nil {
		return nil, err
	}
	plan := placement.NewPlan(&survey.Network, groups, scope.Topics)
	seen := survey.observe(ctx, plan)
	survey.Result = plan.Place(ctx, seen, placement.Effort{Budget: scope.Budget, Memory: s.memory, Now: time.Now(), Run: func(jobs []func()) {
		parallel.Each(jobs, PartitionsAtOnce, func(_ int, job func()) { job() })
	}})
	if len(seen.Commits) > 0 {
		after, err := survey.read(ctx, s.target)
		if err != nil {
			return nil, err
		}
		survey.Confirm(survey.Target, after)
	}
	s.memory = survey.Memory
	return survey, ctx.Err()
}

// readGroups returns the groups in scope, by name. A broker that is down lists none of its groups and no
// error, so those with a current checkpoint are asked for too.
func (s *Surveyor) readGroups(ctx context.Context, scope Scope, survey *Survey) (groups []placement.Group, err error) {
	if survey.Listed, survey.Partial = s.flow.From.Admin.ListGroups(ctx); survey.Partial != nil && len(survey.Listed) == 0 {
		return nil, survey.Partial
	}
	if err := s.flow.Journal.Sync(ctx); err != nil {
		return nil, err
	}
	lists, err := s.flow.Journal.GroupLists()
	if err != nil {
		return nil, err
	}
	if err := survey.Stored.Read(ctx); err != nil && (s.flow.EmitCheckpoints.Enabled || !errors.Is(err, kerr.TopicAuthorizationFailed)) {
		return nil, err
	}
	names := slices.Clone(scope.Groups)
	if names == nil {
		names = slices.Collect(maps.Keys(survey.Listed))
		for key, checkpoint := range survey.Stored.Checkpoints {
			if checkpoint.Until == 0 && !checkpoint.ByMM2 {
				names = append(names, key.Group)
			}
		}
	}
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !s.flow.RouteGroup(name, lists).Copied })
	survey.Shares = SharesAmong(survey.Stored.Checkpoints)
	for name, state := range survey.Listed {
		survey.Shares[name] = state.Share
	}
	commits := FetchCommits(ctx, s.flow.From.Admin, names, survey.Shares)
	for _, name := range names {
		state, listed := survey.Listed[name]
		groups = append(groups, placement.Group{Name: name, Commits: commits[name], Active: state.Active, Unlisted: !listed, Share: survey.Shares[name]})
	}
	if scope.Groups == nil || scope.Budget != nil {
		err = s.findLeftOut(ctx, scope, survey, lists)
	}
	return groups, err
}

// SharesAmong returns the names of the share groups that have checkpoints.
func SharesAmong(checkpoints placement.Checkpoints) map[string]bool {
	shares := map[string]bool{}
	for key, c := range checkpoints {
		if c.Share {
			shares[key.Group] = true
		}
	}
	return shares
}

// findLeftOut looks among the groups that the lists do not pass. Background work looks only at Kafka Connect's,
// which are left out by default and so by nobody's choice.
func (s *Surveyor) findLeftOut(ctx context.Context, scope Scope, survey *Survey, lists config.Lists) error {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(survey.Listed)), func(name string) bool {
		return scope.Budget != nil && !config.IsConnectGroup(name) || strings.HasPrefix(name, "console-") || s.flow.RouteGroup(name, lists).Copied
	})
	topicLists, err := s.flow.Journal.TopicLists()
	commits := FetchCommits(ctx, s.flow.From.Admin, names, survey.Shares)
	survey.LeftOut = slices.DeleteFunc(names, func(name string) bool {
		for p := range commits[name].Offsets {
			if (len(scope.Topics) == 0 || slices.Contains(scope.Topics, p.Topic)) && !s.flow.Policy.IsHeartbeat(p.Topic) && s.flow.RouteTopic(p.Topic, topicLists).Copied {
				return false
			}
		}
		return true
	})
	return err
}

// observe reads what a plan needs, in the order that placement.Observed asks for.
func (s *Survey) observe(ctx context.Context, plan *placement.Plan) placement.Observed {
	seen := placement.Observed{
		Commits: map[*placement.Cluster]map[string]placement.Commits{}, Unreachable: map[*placement.Cluster]bool{},
		Checkpoints: map[*placement.Inflow]placement.Checkpoints{}, Stored: s.Stored.Checkpoints,
	}
	for cluster, names := range plan.Groups() {
		commits, answered := s.readers[cluster].readCommits(ctx, names, s.Shares)
		seen.Commits[cluster], seen.Unreachable[cluster] = commits, !answered
	}
	f := s.surveyor.flow
	if len(seen.Commits) > 0 {
		seen.OnTarget = ActiveOn(ctx, f.To.Admin)
	}
	for in, cluster := range plan.Inflows() {
		if seen.Unreachable[cluster] {
			continue
		}
		topic := f.Policy.CheckpointsTopic(in.Alias)
		if in.InFile {
			topic = s.settings[in].CheckpointsTopic()
		}
		checkpoints := s.readers[cluster].checkpointsIn(topic)
		_ = checkpoints.Read(ctx) // without them positions only come out earlier, or a safe offset travels back
		seen.Checkpoints[in] = checkpoints.Checkpoints
	}
	return seen
}

// ActiveOn returns the groups that have members on a cluster. A broker refuses the commit for any that this misses.
func ActiveOn(ctx context.Context, admin *kafka.Client) map[string]bool {
	listed, _ := admin.ListGroups(ctx)
	active := make(map[string]bool, len(listed))
	for name, state := range listed {
		active[name] = state.Active
	}
	return active
}
