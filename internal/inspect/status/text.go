package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/problem"
)

// shortRows is how much of a long list fits on a screen.
const shortRows = 20

// Text is the report for people. Unless all is set, long lists are cut to their most pressing rows.
func (r Report) Text(all bool) string {
	pages := make([]string, len(r.Flows))
	for i, flow := range r.Flows {
		p := page{all: all, now: r.Time}
		p.flow(flow)
		pages[i] = p.String()
	}
	return strings.Join(pages, "\n")
}

type page struct {
	strings.Builder
	all bool
	now time.Time
}

func (p *page) line(format string, args ...any) {
	p.WriteString(problem.Printable(fmt.Sprintf(format, args...)) + "\n")
}

func (p *page) flow(flow Flow) {
	health := "healthy"
	if !flow.Healthy {
		health = "NOT HEALTHY"
	}
	p.line("%s: %s, %s", flow.Name(), flow.State, health)
	p.line("  lag:    %s", flow.lagSentence())
	pace := fmt.Sprintf("%s records/s, %s/s", display.Count(flow.RecordRate), display.Bytes(flow.ByteRate))
	if flow.LatencyMillis != nil {
		pace += ", latency " + display.Seconds(*flow.LatencyMillis/1000)
	}
	if flow.ByteLimit > 0 {
		pace += ", limited to " + display.Bytes(float64(flow.ByteLimit)) + "/s"
	}
	p.line("  pace:   %s", pace)
	p.line("  lanes:  %s", formatStates(flow.LaneStates))
	if flow.PaddingOffsets > 0 {
		left := plural(flow.PaddingOffsets, "offset") + " to go"
		if flow.PaddingSeconds != nil {
			left += ", which takes " + display.Seconds(*flow.PaddingSeconds)
		}
		p.line("  pads:   %s", left)
	}
	if s := flow.Schemas; s != nil {
		p.line("  schema: %d of %s copied, in %s", s.Versions-s.Lacking, display.Plural(s.Versions, "version"), display.Plural(s.Subjects, "subject"))
	}
	p.line("  move:   %s", flow.Move.Summary())
	if flow.LostRecords > 0 {
		p.line("  lost:   %s in %s", plural(flow.LostRecords, "record"), plural(int64(len(flow.Gaps)), "gap"))
	}
	p.findings("PROBLEM", flow.Problems)
	p.findings("WARNING", flow.Warnings)

	topics := slices.SortedStableFunc(slices.Values(flow.Topics), func(a, b Topic) int {
		return cmp.Or(falseFirst(b.State.NeedsAttention(), a.State.NeedsAttention()), cmp.Compare(int(b.LagSeconds), int(a.LagSeconds)), compareStates(a.State, b.State))
	})
	table(p, "TOPIC\tTARGET TOPIC\tSTATE\tLANES\tLAG\tLAG TIME\tCATCH-UP\tRETENTION LEFT\tRECORDS/S\tBYTES/S", topics, topicRow)
	table(p, "GROUP\tMOVE\tSTATE\tLAG\tRE-READ\tSKIPPED\tSTRANDED\tCHECKPOINT AGE\tNOTES", flow.Groups, p.groupRow)
	table(p, "WORKER\tROLE\tLANES\tRECORDS/S\tBYTES/S\tUP\tVERSION\tCONFIG", flow.Workers, p.workerRow)
	table(p, "ON RECORD\tTOPIC\tPARTITION\tEVENT", flow.Events, func(e Event) []string {
		return []string{e.Time.Local().Format(time.DateTime), e.Topic, display.Count(int(e.Partition)), e.Message}
	})
}

func (p Progress) lagSentence() string {
	var sentence string
	switch {
	case !p.LagKnown && p.LagSeconds == 0:
		return "not known"
	case !p.LagKnown:
		return fmt.Sprintf("not known: at least %s, for up to %s", plural(p.LagRecords, "record"), display.Seconds(p.LagSeconds))
	case p.LagRecords == 0:
		return "none"
	case p.CatchUpSeconds == nil:
		sentence = "; not catching up"
	case *p.CatchUpSeconds > 0:
		sentence = "; catches up in " + display.Seconds(*p.CatchUpSeconds)
	}
	if p.HeldRecords > 0 {
		sentence = "; an open transaction holds " + display.Count(p.HeldRecords) + sentence
	}
	if left := p.RetentionSeconds; left != nil && *left == 0 {
		sentence += "; the source may delete them at any time"
	} else if left != nil {
		sentence += "; the source keeps them for " + display.Seconds(*left)
	}
	return fmt.Sprintf("%s, %s behind%s", plural(p.LagRecords, "record"), display.Seconds(p.LagSeconds), sentence)
}

func formatStates(counts map[State]int) string {
	var parts []string
	for _, state := range States() {
		if counts[state] > 0 {
			parts = append(parts, display.Count(counts[state])+" "+string(state))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

func plural(count int64, noun string) string {
	return display.Count(count) + " " + display.Noun(count, noun)
}

func (p *page) findings(title string, findings []Finding) {
	shown := shortened(p, findings)
	for _, f := range shown {
		var scope []string
		if f.Lanes > 0 {
			lanes := plural(int64(f.Lanes), "lane")
			if len(f.Topics) > 0 {
				lanes += " of " + strings.Join(f.Topics, ", ")
			}
			if len(f.Topics) == maxFindingTopics && f.Lanes > maxFindingTopics {
				lanes += ", ..."
			}
			scope = append(scope, lanes)
		}
		scope = append(scope, f.Jobs...)
		heading := fmt.Sprintf("%s (%s)", title, f.Kind)
		if len(scope) > 0 {
			heading += ": " + strings.Join(scope, "; ")
		}
		if !f.Since.IsZero() {
			heading += ", for " + p.age(f.Since)
		}
		p.line("")
		p.line("  %s", heading)
		p.line("    cause:  %s", f.Cause)
		if f.Remedy != "" {
			p.line("    remedy: %s", f.Remedy)
		}
	}
	p.more(len(findings) - len(shown))
}

func (p *page) age(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return display.Seconds(max(p.now.Sub(t), 0).Round(time.Second).Seconds())
}

func shortened[Row any](p *page, rows []Row) []Row {
	if p.all {
		return rows
	}
	return rows[:min(len(rows), shortRows)]
}

func (p *page) more(rows int) {
	if rows > 0 {
		p.line("  ... and %s more; --all lists them", display.Count(rows))
	}
}

func table[Row any](p *page, header string, rows []Row, cells func(Row) []string) {
	if len(rows) == 0 {
		return
	}
	p.line("")
	shown := shortened(p, rows)
	texts := [][]string{strings.Split(header, "\t")}
	for _, row := range shown {
		texts = append(texts, cells(row))
	}
	p.WriteString(display.Table("  ", texts))
	p.more(len(rows) - len(shown))
}

func topicRow(t Topic) []string {
	lanes := display.Count(t.Partitions)
	if n := t.LaneStates[t.State]; t.State.NeedsAttention() && n < t.Partitions {
		lanes = display.Count(n) + " of " + lanes
	}
	lag, catchUp, retention := display.Count(t.LagRecords), "-", "-"
	if !t.LagKnown {
		lag += "+"
	}
	if t.CatchUpSeconds != nil && *t.CatchUpSeconds > 0 {
		catchUp = display.Seconds(*t.CatchUpSeconds)
	} else if t.CatchUpSeconds == nil && t.LagRecords > 0 {
		catchUp = "not gaining"
	}
	if t.RetentionSeconds != nil {
		retention = display.Seconds(*t.RetentionSeconds)
	}
	return []string{t.Topic, t.TargetTopic, string(t.State), lanes, lag, display.Seconds(t.LagSeconds), catchUp, retention, display.Count(t.RecordRate), display.Bytes(t.ByteRate)}
}

func (p *page) groupRow(g Group) []string {
	notes := g.Notes
	if len(g.Findings) > 0 {
		notes = append([]string{g.Findings[0].Cause}, notes...)
	}
	return slices.Concat([]string{g.Group, g.Word(), g.State, display.Count(g.LagRecords)}, g.Figures(), []string{p.age(g.Checkpointed), cmp.Or(strings.Join(notes, "; "), "-")})
}

func (p *page) workerRow(w Worker) []string {
	role, settings := "member", w.ConfigHash
	if w.Leader {
		role = "leader"
	} else if !w.Joined {
		role = "not joined"
	}
	if w.Outdated {
		settings += " (outdated)"
	}
	if w.Changed {
		settings += " (file changed)"
	}
	return []string{w.ID, role, display.Count(w.Lanes), display.Count(w.RecordRate), display.Bytes(w.ByteRate), p.age(w.Started), w.Version, settings}
}
