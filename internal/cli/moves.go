package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/kferry/kferry/internal/base/display"
	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/move"
	"github.com/kferry/kferry/internal/offsets/readiness"
)

// planFlags are those of a command that shows its plan for one flow, asks, and reports.
type planFlags struct {
	flow    flowFlags
	confirm confirmFlags
	json    bool
}

func (m *planFlags) addTo(cmd *cobra.Command) {
	m.flow.addTo(cmd)
	m.confirm.addTo(cmd)
	cmd.Flags().BoolVar(&m.json, "json", false, "print the plan or the outcome as JSON")
}

// carryOut shows a plan, asks, applies it and prints the last line. With --json it prints the plan as it then stands.
func (m *planFlags) carryOut(cmd *cobra.Command, plan any, text func(io.Writer), question string, apply func() (done string, err error)) error {
	if m.confirm.dryRun {
		return m.print(cmd, plan, text)
	}
	if err := m.propose(cmd, plan, text, question); err != nil {
		return err
	}
	done, err := apply()
	if err != nil {
		return err
	}
	return printResult(cmd, m.json, plan, "\n"+asLines(done))
}

// selectionFlags are --group and --topic.
type selectionFlags struct{ groups, topics []string }

func (m *selectionFlags) addTo(cmd *cobra.Command, verb string) {
	cmd.Flags().StringArrayVar(&m.groups, "group", nil, verb+" only these groups, as in `g,h`")
	cmd.Flags().StringArrayVar(&m.topics, "topic", nil, verb+" only these source topics, and the offsets on them, as in `a,b`")
}

// selection refuses an empty name: a script's unset variable must not move every group.
func (m *selectionFlags) selection() (move.Selection, error) {
	selection := move.Selection{Groups: splitNames(m.groups), Topics: splitNames(m.topics)}
	if len(m.groups) > 0 && len(selection.Groups) == 0 || len(m.topics) > 0 && len(selection.Topics) == 0 {
		return selection, errors.New("--group and --topic need a name; leave them out to mean all")
	}
	return selection, nil
}

// print writes a report to stdout, as JSON or as text.
func (m *planFlags) print(cmd *cobra.Command, report any, text func(io.Writer)) error {
	if m.json {
		return printJSON(cmd.OutOrStdout(), report)
	}
	text(cmd.OutOrStdout())
	return nil
}

// propose shows a plan and asks. With --json the plan goes to stderr, and to stdout if it is declined.
func (m *planFlags) propose(cmd *cobra.Command, plan any, text func(io.Writer), question string) error {
	text(forPeople(cmd, m.json))
	err := m.confirm.ask(cmd, "\n"+question)
	if err != nil && m.json {
		return errors.Join(err, printJSON(cmd.OutOrStdout(), plan))
	}
	return err
}

// refusedIf makes an answer of no out of one kind of error.
func refusedIf(cmd *cobra.Command, refusal, err error) error {
	if !errors.Is(err, refusal) {
		return err
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "kferry:", problem.Printable(err.Error()))
	return errAnswerIsNo
}

func printRows(out io.Writer, rows [][]string) { fmt.Fprint(out, display.Table("", rows)) }

func printList(out io.Writer, title string, lines []string) {
	if len(lines) > 0 {
		fmt.Fprintf(out, "\n%s\n", problem.Printable(title))
	}
	for _, line := range lines {
		fmt.Fprintln(out, " ", problem.Printable(line))
	}
}

// printMoves prints each group's old and new offsets, with further columns, and then what is to be said of the groups.
func printMoves(out io.Writer, moves []move.GroupMove, headings []string, more func(move.OffsetMove) []string) {
	rows := [][]string{append([]string{"GROUP", "TOPIC", "PARTITION", "ON SOURCE", "OLD", "NEW", "EXACT"}, headings...)}
	var notes, refusals []string
	for _, g := range moves {
		for _, m := range g.Offsets {
			old := "-"
			if m.Old != nil {
				old = decimal(*m.Old)
			}
			row := []string{g.Name, m.Topic, decimal(int64(m.Partition)), decimal(m.SourceOffset), old, decimal(m.New), display.YesNo(m.Exact)}
			if len(headings) > 0 {
				row = append(row, more(m)...)
			}
			rows = append(rows, row)
		}
		for _, note := range g.Notes {
			notes = append(notes, g.Name+": "+note)
		}
		if g.Outcome == move.Refused {
			refusals = append(refusals, g.Name+": "+g.Reason)
		}
	}
	if len(rows) > 1 {
		printRows(out, rows)
	} else if len(moves) == 0 {
		fmt.Fprintln(out, "There is no group to move.")
	}
	printList(out, "Notes:", notes)
	printList(out, "Not moved:", refusals)
}

// printOutcome ends the report of a move that was made. Only here is it said that consumers can start.
func printOutcome(out io.Writer, result *move.Result) {
	printList(out, "It also:", result.Steps)
	printList(out, "Failed:", result.Unfinished)
	moved, unchanged, refused := move.Count(result.Groups, move.Moved), move.Count(result.Groups, move.Unchanged), move.Count(result.Groups, move.Refused)
	line := fmt.Sprintf("%s moved, %d already in place", display.Plural(moved, "group"), unchanged)
	switch {
	case !result.IsFinished():
		line = fmt.Sprintf("Not finished: %s, %d not moved. Mend what is listed, and run the command again.", line, refused)
	case result.CanStart:
		line = fmt.Sprintf("Done: %s. Consumers can start on %s.", line, result.Target)
	case slices.ContainsFunc(result.Verdict.Hindrances(), readiness.Finding.Stands):
		line = fmt.Sprintf("%s, but not every application is ready on %s. Deal with the findings first.", line, result.Target)
	default:
		line = fmt.Sprintf("Done: %s, despite the findings that were accepted.", line)
	}
	fmt.Fprint(out, "\n"+asLines(line))
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }
