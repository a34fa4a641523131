package readiness

import (
	"cmp"
	"fmt"

	"github.com/kferry/kferry/internal/base/display"
)

func (j *judge) group(g Group) {
	add := func(f Finding) {
		f.Subject, f.Groups = cmp.Or(f.Subject, g.Name), []string{g.Name}
		j.add(f)
	}
	if g.LeftOut != "" {
		add(Finding{Kind: LeftBehind, Cause: fmt.Sprintf("group %s reads copied topics, and the flow leaves it out", g.Name), Remedy: g.LeftOut})
		return
	}
	if g.Unsupported != "" {
		add(Finding{Kind: LeftBehind, Cause: fmt.Sprintf("group %s cannot move whole: %s", g.Name, g.Unsupported), Remedy: "mend that, and move it with --group"})
	}
	j.clients(g, add)
	for _, r := range g.Readings {
		j.reading(g, r, add)
	}
	if g.App != nil {
		j.app(g, add)
	}
}

func (j *judge) clients(g Group, add func(Finding)) {
	switch {
	case g.Members:
		add(Finding{Kind: Members, Routine: true, Cause: fmt.Sprintf("group %s has members on %s", g.Name, j.Source), Remedy: "stop its consumers"})
	case g.Commits != nil:
		add(Finding{
			Kind: Commits, Routine: true, Expected: g.Commits.Expected,
			Cause:  fmt.Sprintf("group %s has no members, but commits on %s%s", g.Name, j.Source, g.Commits.pace()),
			Remedy: "stop the job that assigns its own partitions, as Flink and Spark do",
		})
	case g.Unobserved && j.Move != Failover:
		add(Finding{
			Kind: Reread, Remedy: statusRemedy,
			Cause: fmt.Sprintf("no worker sees where group %s stands now, so it may read again what it has read since its checkpoint", g.Name),
		})
	}
	if g.TargetMembers {
		add(Finding{
			Kind: TargetMembers, Routine: true,
			Cause: fmt.Sprintf("group %s has members on %s, so its offsets there cannot be set", g.Name, j.Target), Remedy: "stop those consumers",
		})
	}
	if g.Err != "" {
		add(Finding{Kind: Error, Cause: "group " + g.Name + ": " + g.Err, Remedy: statusRemedy})
	}
}

func (j *judge) reading(g Group, r Reading, add func(Finding)) {
	switch {
	case r.Err != "":
		add(Finding{Kind: Error, Subject: r.Topic, Cause: r.Topic + ": " + r.Err, Remedy: statusRemedy})
	case r.NoPosition && j.Move == Failover:
		add(Finding{
			Kind: LeftBehind, Remedy: "choose where it starts with kafka-consumer-groups --reset-offsets",
			Cause: fmt.Sprintf("group %s has no checkpoint on some of %s, which had not been copied far enough", g.Name, r.Topic),
		})
	case r.NoPosition:
		add(Finding{Kind: Copy, Subject: r.Topic, Cause: fmt.Sprintf("%s has not been copied yet, so group %s has no position on it", r.Topic, g.Name), Remedy: catchUpRemedy})
	case r.Ahead && !g.Members && g.Commits == nil && !g.Unobserved && j.Move != Failover:
		add(Finding{Kind: Copy, Subject: r.Topic, Cause: fmt.Sprintf("the copy of %s has not reached what group %s has read", r.Topic, g.Name), Remedy: catchUpRemedy})
	}
	if r.Missing > 0 {
		add(Finding{
			Kind: Missing, Records: r.Missing,
			Cause:  fmt.Sprintf("group %s would skip %s of %s that it has not read: %s on %s has dropped them, or begins after them", g.Name, records(r.Missing), r.Topic, r.Target, j.Target),
			Remedy: fmt.Sprintf("let the group read them on %s first", j.Source),
		})
	}
	switch {
	case g.App != nil && j.Move == Failover: // it is part of the recount
	case g.App != nil && r.Reread > 0 && !r.Ahead:
		add(Finding{
			Kind: State, Records: r.Reread,
			Cause:  fmt.Sprintf("application %s would take %s of %s into its state a second time, as they lie after one that it has not read", g.Name, records(r.Reread), r.Topic),
			Remedy: fmt.Sprintf("let it run on %s until it has read the records that were written on %s, which needs a flow that way", j.Source, j.Target),
		})
	case r.Reread > 0:
		add(Finding{
			Kind: Reread, Records: r.Reread,
			Cause:  fmt.Sprintf("group %s would read %s of %s again: %s", g.Name, records(r.Reread), r.Topic, cmp.Or(r.Doubt, "they lie after one that it has not read")),
			Remedy: rereadRemedy,
		})
	case r.Doubt != "":
		add(Finding{Kind: Reread, Cause: fmt.Sprintf("group %s may read some of %s again: %s", g.Name, r.Topic, r.Doubt), Remedy: rereadRemedy})
	}
}

func (j *judge) app(g Group, add func(Finding)) {
	for _, topic := range g.App.State {
		if topic.Target == "" {
			add(Finding{Kind: State, Cause: fmt.Sprintf("application %s keeps state in %s, which the flow leaves out", g.Name, topic.Name), Remedy: "have the flow copy that topic"})
		} else if topic.Target != topic.Name {
			add(Finding{
				Kind:   State,
				Cause:  fmt.Sprintf("application %s would start without its state: it looks for %s, whose copy is named %s", g.Name, topic.Name, topic.Target),
				Remedy: "keep the names of its topics, with IdentityReplicationPolicy or a kferry.rename rule",
			})
		}
	}
	if g.App.Unmatched {
		add(Finding{
			Kind:   State,
			Cause:  fmt.Sprintf("the checkpoint of application %s was taken with no regard for its state, which may lack records that come before it", g.Name),
			Remedy: "reset the application with kafka-streams-application-reset, so that it builds its state anew",
		})
	}
	if g.App.Diverged {
		add(Finding{
			Kind:   State,
			Cause:  fmt.Sprintf("application %s has another state on %s than on %s, to which it failed over", g.Name, j.Source, j.Target),
			Remedy: fmt.Sprintf("to go on from its state on %s, delete its group and its own topics on %s, so that they are copied afresh", j.Source, j.Target),
		})
	}
	if g.App.Split {
		add(Finding{Kind: State, Cause: fmt.Sprintf("application %s would move without some of its state", g.Name), Remedy: "select it with --group, and leave out --topic"})
	}
	if n := g.App.Unreplayed; n > 0 {
		add(Finding{
			Kind:   State,
			Cause:  fmt.Sprintf("application %s had processed %s on %s before the failover that it has not processed on %s, so its state would lack them", g.Name, records(n), j.Target, j.Source),
			Remedy: fmt.Sprintf("let it run on %s until it has caught up with the records that were stranded", j.Source),
		})
	}
	if n := g.App.Recount; n > 0 {
		add(Finding{
			Kind: Recount, Records: n, Routine: j.Move != Failover,
			Cause:  fmt.Sprintf("after a failover, application %s may count up to %s twice: its state has been copied further than its checkpoint", g.Name, records(n)),
			Remedy: "if its results must be exact, reset it with kafka-streams-application-reset, so that it builds its state anew",
		})
	}
}

func (j *judge) access() {
	apply := fmt.Sprintf("run 'kferry access %s --apply'", j.Flags)
	for _, s := range j.Shortfalls {
		f := Finding{Subject: s.Principal, Groups: s.Groups, Topics: s.Topics}
		switch {
		case s.Principal == "":
			f.Kind, f.Cause = Access, fmt.Sprintf("it is not known whether applications have their rights on %s: %s", j.Target, s.Example)
			f.Remedy = "let kferry describe both clusters, or see to the rights yourself"
			j.add(f)
		case s.Rights > 0:
			f.Kind, f.Remedy = Access, apply
			f.Cause = fmt.Sprintf("%s lacks %s on %s, such as %s", s.Principal, display.Plural(s.Rights, "ACL"), j.Target, s.Example)
			j.add(f)
		}
		if s.Login != "" {
			f.Kind, f.Cause = Login, fmt.Sprintf("%s has no %s password on %s", s.Principal, s.Login, j.Target)
			f.Remedy = "no broker gives a password out, so create it with kafka-configs; 'kferry access' prints the command"
			j.add(f)
		}
	}
}
