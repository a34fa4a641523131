package catalog

import (
	"fmt"
	"time"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/problem"
)

// Finding says that a copy keeps or accepts less than its source.
type Finding struct {
	problem.Problem
	// Series is the same for findings that differ only in their topics and values.
	Series string
	// Fault says that records get lost, though the user has not chosen that.
	Fault bool
}

// findings lists what the copy falls short in once edits are made. refused says why the target has not
// taken a config.
func (p pair) findings(edits effectiveConfigs, refused func(name string) *problem.Problem) []Finding {
	if p.role == standby {
		return nil
	}
	var all []Finding
	need, after := p.need(), p.after(edits)
	for _, c := range criteria {
		if !after.fallsShort(need, c.name) {
			continue
		}
		chosen := p.excuse(c.name, need)
		if c.name == timestampAfter && !after.fallsShort(p.source.effectiveConfigs, c.name) || chosen == original && c.name != timestampType || chosen == move {
			continue // it refuses nothing yet
		}
		finding := Finding{Series: c.name + " " + string(chosen), Fault: chosen == noChoice && c.harm.losesRecords()}
		finding.Kind, finding.Cause = problem.CopyConfig, p.contrast(c, need, after)
		switch refusal := refused(c.name); {
		case chosen != noChoice:
			finding.Remedy = fmt.Sprintf("it stays so because of %s; if that is not meant, set %s=%s there", chosen, c.name, need.cure(c.name))
		case refusal != nil:
			finding.Remedy = "kferry cannot correct that, as " + refusal.Error()
		default:
			finding.Remedy = fmt.Sprintf("set %s=%s there; to accept less, give the topic an override of its own", c.name, need.cure(c.name))
		}
		all = append(all, finding)
	}
	if p.role == replica && p.replicas > 0 && p.replicas < p.sourceReplicas {
		all = append(all, p.fewReplicas())
	}
	return all
}

func (p pair) contrast(c criterion, need, after effectiveConfigs) string {
	flow := p.rules.flow
	has := fmt.Sprintf("%s on %s has %s=%s", p.Target, flow.Target, c.name, after[c.name])
	source := fmt.Sprintf("%s on %s", p.Name, flow.Source)
	age, _ := after.level(c.name)
	switch {
	case c.name == cleanupPolicy:
		return fmt.Sprintf("%s, so %s", has, c.consequence)
	case (c.name == timestampBefore || c.name == timestampDifference) && age < noLimit/int64(time.Millisecond):
		return fmt.Sprintf("%s, so it refuses records older than %s", has, time.Duration(age)*time.Millisecond)
	case c.harm == misdates:
		return fmt.Sprintf("%s, so %s", has, c.consequence)
	case len(p.otherSources) > 0:
		return fmt.Sprintf("%s, but %s and its other sources need %s, so %s", has, source, need.cure(c.name), c.consequence)
	case c.name == maxMessageBytes || c.name == segmentBytes:
		return fmt.Sprintf("%s, but %s takes %s bytes, so %s", has, source, need[c.name], c.consequence)
	case need.cure(c.name) != need[c.name]:
		return fmt.Sprintf("%s, but %s has cleanup.policy=%s, so %s", has, source, need[cleanupPolicy], c.consequence)
	}
	return fmt.Sprintf("%s, but %s has %s, so %s", has, source, p.source.effectiveConfigs[c.name], c.consequence)
}

func (p pair) fewReplicas() Finding {
	flow := p.rules.flow
	remedy := "add replicas with kafka-reassign-partitions, and brokers if need be: kferry moves none"
	if flow.ReplicationFactor.Explicit {
		remedy = fmt.Sprintf("new copies get replication.factor=%d; if that is not meant, remove the key, and add replicas with kafka-reassign-partitions", flow.ReplicationFactor.N)
	}
	return Finding{Series: "replicas", Problem: problem.Problem{
		Kind:   problem.CopyConfig,
		Cause:  fmt.Sprintf("%s on %s has %s, but %s on %s has %d", p.Target, flow.Target, display.Plural(p.replicas, "replica"), p.Name, flow.Source, p.sourceReplicas),
		Remedy: remedy,
	}}
}

// summarize returns the first finding of each series with a count of the others, so that a status stays
// short however many topics there are.
func summarize(findings []Finding) (faults, warnings []problem.Problem) {
	counts := map[string]int{}
	for _, f := range findings {
		counts[f.Series]++
	}
	for _, f := range findings {
		count, first := counts[f.Series]
		if !first {
			continue
		}
		delete(counts, f.Series)
		if count > 1 {
			f.Cause += fmt.Sprintf(" (%d topics in all; 'kferry check' names more)", count)
		}
		if f.Fault {
			faults = append(faults, f.Problem)
		} else {
			warnings = append(warnings, f.Problem)
		}
	}
	return faults, warnings
}
