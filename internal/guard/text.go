package guard

import (
	"fmt"
	"io"
	"strconv"
	"text/tabwriter"

	"github.com/kferry/kferry/internal/problem"
)

// WriteText shows the plan to a person.
func (p Plan) WriteText(out io.Writer) error {
	flow := problem.Printable(p.Source + "->" + p.Target)
	if !p.Needed() {
		_, err := fmt.Fprintf(out, "Nothing in %s waits for a reset.\n", flow)
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if p.Cause != "" {
		fmt.Fprintf(table, "%s is stopped: %s.\nLive lists, pauses, limits and gaps are lost with the journal records that held them.\n\n", flow, problem.Printable(p.Cause))
	}
	fmt.Fprintln(table, "TOPIC\tPARTITION\tLAST COPY\tGOES ON AT\tCOPIED TWICE\tNEVER COPIED")
	unknown := 0
	for _, l := range p.Lanes {
		lastCopy, count := "not found", func(n int64) string { return strconv.FormatInt(n, 10) }
		if l.LastCopy != nil {
			lastCopy = count(*l.LastCopy)
		} else {
			unknown, count = unknown+1, atMost
		}
		fmt.Fprintf(table, "%s\t%d\t%s\t%d\t%s\t%s\n", problem.Printable(l.Topic), l.Partition, lastCopy, l.Offset, count(l.Repeated), count(l.Skipped))
	}
	fmt.Fprintln(table, "\nOffsets are the source's. A partition that is not listed goes on as usual.")
	if unknown > 0 {
		fmt.Fprintf(table, "In %d of them the target's last record is not on the source. If you know when copying stopped, give --from a time before that.\n", unknown)
	}
	return table.Flush()
}

func atMost(n int64) string {
	if n == 0 {
		return "0"
	}
	return fmt.Sprint("up to ", n)
}
