package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
)

// Text lays the report out for a terminal. Unless all is set, it leaves out defaults and shortens long lists.
func (r Report) Text(all bool) string {
	var p page
	for _, detail := range r.Details {
		p.heading(detail.flow.Name())
		p.table(overview(detail.flow))
		p.section("Settings", settingRows(detail.Settings, all))
		p.section("Topics", nameRows(detail.Topics, all))
		p.section("Groups", nameRows(detail.Groups, all))
		p.section("Tests", findingRows(detail.Findings))
	}
	for _, script := range r.Scripts {
		p.heading("# The script for " + script.Cluster + ". Its arguments go to kafka-acls, as in --command-config admin.properties")
		for _, line := range script.Lines {
			p.WriteString(problem.Printable(line) + "\n")
		}
	}
	attention, unneeded := warningRows(r.Warnings)
	if len(attention) > 0 {
		p.heading("Warnings about " + r.File)
		p.table(attention)
	}
	if len(unneeded) > 0 {
		p.heading("Accepted, but not needed")
		p.table(unneeded)
	}
	p.heading(r.verdict(len(attention)))
	return p.String()
}

func (r Report) verdict(fileWarnings int) string {
	counts := display.Plural(len(r.Flows), "flow") + ", " + display.Plural(fileWarnings+r.count(Warned), "warning")
	switch {
	case len(r.Flows) == 0:
		return "Not ready: the file enables no flow."
	case !r.OK:
		return "Not ready: " + counts + ", " + display.Plural(r.count(Failed), "failure") + "."
	case r.Offline:
		return "The file is valid: " + counts + ". Leave out --offline to test the clusters too."
	}
	return "Ready: " + counts + "."
}

func overview(f config.Flow) [][]string {
	rows := [][]string{
		{"from", strings.Join(f.Consumer.Bootstrap, ", ") + " over " + security(f.Consumer)},
		{"to", strings.Join(f.Producer.Bootstrap, ", ") + " over " + security(f.Producer)},
		{"topics", filter(f, "topics")},
		{"names", "NAME becomes " + f.Policy.RemoteTopic(f.SourceAlias, "NAME")},
	}
	for _, rename := range f.Renames {
		rows = append(rows, []string{"", "but " + shown(f, rename.Key+".pattern") + " becomes " + shown(f, rename.Key+".replacement")})
	}
	for _, connector := range f.MoreConnectors {
		rows = append(rows, []string{"connector", connector.Name + " adds the topics " + shown(f, connector.Name+".topics")})
	}
	for _, connector := range f.Connectors() {
		for _, t := range connector.Transforms {
			rows = append(rows, []string{"transform", t.About})
		}
	}
	return append(rows, [][]string{
		{"records", records(f)},
		{"replicas", either(f.ReplicationFactor.N < 0, "the broker's default", fmt.Sprint(f.ReplicationFactor.N))},
		{"groups", filter(f, "groups")},
		{"offsets", job("checkpoints", f.EmitCheckpoints) + "; " + job("group sync", f.SyncGroupOffsets)},
		{"sync", job("topics", f.RefreshTopics) + "; " + job("configs", f.SyncTopicConfigs) + "; " + job("ACLs", f.SyncTopicACLs) + "; " + job("heartbeats", f.EmitHeartbeats)},
		{"state", f.JournalTopic() + " and group " + f.WorkerGroup() + ", on " + f.Target},
	}...)
}

func security(client config.Client) string {
	text := client.Security.Protocol
	if client.Security.UsesSASL() {
		text += " with " + client.Security.SASL.Mechanism
	}
	if user := client.Security.User(); user != "" {
		text += " as " + user
	}
	return text
}

// shown returns a key's value as it may be shown.
func shown(f config.Flow, key string) string {
	for _, setting := range f.Settings {
		if setting.Key == key {
			return shorten(strings.TrimSpace(setting.Value))
		}
	}
	return ""
}

func filter(f config.Flow, key string) string {
	include, exclude := shown(f, key), shown(f, key+".exclude")
	if include == "" || exclude == "" {
		return cmp.Or(include, "none")
	}
	return include + "  except  " + exclude
}

func records(f config.Flow) string {
	start := either(f.Start.Latest, "the latest offset", "the earliest offset")
	if !f.Start.Time.IsZero() {
		start = f.Start.Time.Format(time.RFC3339Nano)
	}
	if f.Start.Ago > 0 {
		start = f.Start.Ago.String() + " before the first start"
	}
	return either(f.ReadCommitted, "committed only", "aborted ones too") + "; first from " + start +
		"; codec " + cmp.Or(f.Compression, "kept") + "; a refused one " + either(f.SkipRefused, "is skipped", "blocks its partition")
}

func job(name string, j config.Job) string {
	return name + either(j.Enabled, " every "+j.Interval.String(), " off")
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

func shorten(text string) string {
	const width = 100
	if runes := []rune(text); len(runes) > width {
		return string(runes[:width]) + "..."
	}
	return text
}

// settingRows shows a line of the file once, however many clients it reaches, unless all is set.
func settingRows(settings []config.Setting, all bool) [][]string {
	var rows [][]string
	if all {
		for _, s := range settings {
			rows = append(rows, []string{either(s.From == "", "default", fmt.Sprint("line ", s.Line)), s.Key + " = " + s.Value})
		}
		return rows
	}
	byLine := slices.SortedStableFunc(slices.Values(settings), func(a, b config.Setting) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.From, b.From))
	})
	for _, s := range slices.CompactFunc(byLine, func(a, b config.Setting) bool { return a.From == b.From }) {
		if s.From != "" {
			rows = append(rows, []string{fmt.Sprint("line ", s.Line), s.From + " = " + shorten(s.Value)})
		}
	}
	return rows
}

func nameRows(names []Name, all bool) [][]string {
	const maxShown = 50
	var rows [][]string
	hidden := map[bool]int{}
	for _, name := range names {
		if len(rows) == maxShown && !all {
			hidden[name.Copied]++
			continue
		}
		fate := either(name.Copied, "copied", "skipped")
		if name.Copied && name.Target != name.Name {
			fate += " to " + name.Target
		}
		rows = append(rows, []string{name.Name, fate, name.Rule})
	}
	if len(hidden) > 0 {
		rows = append(rows, []string{fmt.Sprintf("and %d more copied and %d skipped; --all lists them", hidden[true], hidden[false])})
	}
	return rows
}

func findingRows(findings []Finding) [][]string {
	var rows [][]string
	for _, finding := range findings {
		rows = append(rows, []string{either(finding.Level == Failed, "FAILED", string(finding.Level)), string(finding.Test), finding.Message})
		if finding.Remedy != "" {
			rows = append(rows, []string{"", "", "  " + finding.Remedy})
		}
	}
	return rows
}

func warningRows(warnings []config.Warning) (attention, unneeded [][]string) {
	for _, w := range warnings {
		line := either(w.Line > 0, fmt.Sprint("line ", w.Line), "")
		if w.Reason != "" && w.Kind == config.NotNeeded {
			unneeded = append(unneeded, []string{line, w.Key, w.Reason})
		} else {
			attention = append(attention, []string{line, strings.TrimSpace(w.Key + " " + w.Message)})
		}
	}
	return attention, unneeded
}

// page builds the text. Everything that goes in is made printable, since most of it is users' or brokers'.
type page struct {
	strings.Builder
}

func (p *page) heading(text string) {
	if p.Len() > 0 {
		p.WriteString("\n")
	}
	p.WriteString(problem.Printable(text) + "\n")
}

func (p *page) section(title string, rows [][]string) {
	if len(rows) > 0 {
		p.heading("  " + title)
		p.indented("    ", rows)
	}
}

func (p *page) table(rows [][]string) { p.indented("  ", rows) }

func (p *page) indented(indent string, rows [][]string) { p.WriteString(display.Table(indent, rows)) }
