package catalog

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/kafka"
	"github.com/kferry/kferry/internal/sync/access"
)

// aclsShown is how many ACLs of a kind are named in the log and in status.
const aclsShown = 20

func deniesListing(err error) bool { return errors.Is(err, kerr.ClusterAuthorizationFailed) }

func withACLsOffRemedy(err error) error {
	return withRemedy(err, problem.From(err).Remedy+"; or set sync.topic.acls.enabled=false")
}

// off says why the clusters are not set up for ACLs to be copied, if they are not.
func (v *aclView) off() string {
	switch {
	case kafka.HasNoACLs(v.sourceErr):
		return "the source has no authorizer"
	case deniesListing(v.sourceErr):
		return "the source denies Describe on the cluster"
	case kafka.HasNoACLs(v.targetErr):
		return "the target has no authorizer"
	}
	return ""
}

// judgeTarget says what it means that the target's ACLs cannot be listed.
func (s *aclSync) judgeTarget(view *aclView) (warnings []problem.Problem, err error) {
	guarded := slices.IndexFunc(view.mirrors, func(m flow.Mirror) bool { return len(view.source.On(m.Name)) > 0 })
	switch {
	case !kafka.HasNoACLs(view.targetErr) && (guarded >= 0 || len(view.saved) > 0):
		return nil, view.targetErr
	case guarded >= 0:
		return []problem.Problem{{
			Kind:   problem.Access,
			Cause:  fmt.Sprintf("%s has no authorizer, so the ACLs of topics such as %s do not protect their copies", s.flow.Target, view.mirrors[guarded].Name),
			Remedy: "give its brokers an authorizer; or, if it controls access in another way, set sync.topic.acls.enabled=false",
		}}, nil
	}
	return nil, nil
}

// judgeSource says what it means that the source's ACLs cannot be listed.
func (s *aclSync) judgeSource(view *aclView, copies []*access.Copy) (warnings []problem.Problem, err error) {
	if view.sourceErr == nil {
		return nil, nil
	}
	const consequence = ", so the ACLs that kferry made on %s stay as they are, even if their originals have gone"
	carried := slices.ContainsFunc(copies, func(c *access.Copy) bool { return len(c.Saved.Source) > 0 && len(c.Saved.Made) > 0 })
	p := *problem.From(view.sourceErr)
	switch {
	case carried && kafka.HasNoACLs(view.sourceErr):
		return []problem.Problem{{
			Kind:   problem.Access,
			Cause:  fmt.Sprintf("%s no longer has an authorizer"+consequence, s.flow.Source, s.flow.Target),
			Remedy: "give it one again, or set sync.topic.acls.enabled=false",
		}}, nil
	case carried:
		p.Cause += fmt.Sprintf(consequence, s.flow.Target)
		return nil, &p
	case kafka.HasNoACLs(view.sourceErr):
		return nil, nil
	case deniesListing(view.sourceErr):
		p.Kind = problem.Access
		p.Cause += ", so its DENYs are not carried to the copies"
		p.Remedy += "; or set sync.topic.acls.enabled=false"
		return []problem.Problem{p}, nil
	}
	return nil, view.sourceErr
}

// findings are the ways in which access to the copies differs from access to their sources.
func (s *aclSync) findings(copies []*access.Copy) []problem.Problem {
	excess, withheld, uncarried := map[string]problem.Problem{}, map[string]problem.Problem{}, map[string]problem.Problem{}
	for _, c := range copies {
		for _, b := range c.Excess() {
			if _, named := excess[b.String()]; !named {
				excess[b.String()] = problem.Problem{
					Cause:  fmt.Sprintf("the %s gives more on %s than %s gives on topic %s, and kferry has no record of making it", b, s.flow.Target, s.flow.Source, c.Topic),
					Remedy: "unless that is meant, remove it with: " + removalCommand(b),
				}
			}
		}
		for _, a := range c.Withheld() {
			b := access.Binding{ACL: a, Name: c.Target}
			withheld[b.String()] = problem.Problem{
				Cause:  fmt.Sprintf("the %s is withheld on %s: a DENY that limits it is not in force, or another source of the topic does not give it", b, s.flow.Target),
				Remedy: "give the right on every source of the topic, with ACL sync on in each flow; or create it on the target yourself",
			}
		}
		for _, a := range c.Uncarried() {
			b := access.Binding{ACL: a, Name: c.Target}
			uncarried[b.String()] = problem.Problem{
				Cause:  fmt.Sprintf("the %s is not created on %s, where it would stop kferry too; kferry denies others by name where it can", b, s.flow.Target),
				Remedy: "deny principals by name on the source, or make kferry a super user on the target",
			}
		}
	}
	return slices.Concat(firstOf(excess), firstOf(withheld), firstOf(uncarried))
}

// logLeftOut lists each of the source's ACLs that is not carried as it is, once.
func (s *aclSync) logLeftOut(copies []*access.Copy) {
	leftOut := map[access.Binding]bool{}
	var fresh []string
	for _, c := range copies {
		for _, b := range c.Narrowed() {
			if !leftOut[b] && !s.leftOut[b] {
				fresh = append(fresh, b.String())
			}
			leftOut[b] = true
		}
	}
	for some := range slices.Chunk(fresh, aclsShown) {
		s.log.Info("ACLs left out", "acls", some, "cause", "only kferry writes to a copy, so Write is dropped and All becomes Read")
	}
	s.leftOut = leftOut
}

// firstOf bounds the findings of one kind. The last one that is shown counts the rest.
func firstOf(findings map[string]problem.Problem) []problem.Problem {
	var shown []problem.Problem
	for _, key := range slices.Sorted(maps.Keys(findings))[:min(len(findings), aclsShown)] {
		p := findings[key]
		p.Kind = problem.Access
		shown = append(shown, p)
	}
	if rest := len(findings) - len(shown); rest > 0 {
		shown[len(shown)-1].Cause += fmt.Sprintf(" (and %s more like it)", display.Count(rest))
	}
	return shown
}

func removalCommand(b access.Binding) string {
	operation := strings.ReplaceAll(strings.ToLower(kmsg.ACLOperation(b.Operation).String()), "_", "")
	command := fmt.Sprintf("kafka-acls --remove --allow-principal %s --allow-host %s --operation %s --topic %s",
		kafka.ShellWord(b.Principal), kafka.ShellWord(b.Host), operation, kafka.ShellWord(b.Name))
	if b.Prefixed {
		command += " --resource-pattern-type prefixed"
	}
	return command
}
