// Bench measures kferry beside MirrorMaker 2 on Apache Kafka, and prints a Markdown table.
// It needs Linux, Java 17 and mvn. Everything shares one machine, so only the ratios of one run
// mean anything.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kferry/kferry/test/harness"
)

type options struct {
	workloads  []workload
	records    int
	repeat     int
	window     time.Duration
	wideTopics int
	kferryOnly bool
	profiles   string
	settings   []string
}

func main() {
	o, err := parseFlags()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	var table report
	err = harness.Program(func(t harness.T) {
		r := newRig(t, o)
		for _, w := range o.workloads {
			t.Logf("%s %s", time.Now().Format(time.TimeOnly), w.name)
			rows := w.run(t, r)
			table.add(w.name, rows)
			for _, row := range rows {
				t.Logf("  %s", strings.Join(row.cells(), " | "))
			}
		}
	})
	table.print(os.Stdout)
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseFlags() (options, error) {
	var o options
	var all []string
	for _, w := range workloads() {
		all = append(all, w.name)
	}
	optional := []string{"stalls", "rough-stalls", "reactions", "frozen"}
	compared := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(optional, name) })
	chosen := flag.String("workloads", strings.Join(compared, ","), "which workloads to run; there are also "+strings.Join(optional, ", "))
	flag.IntVar(&o.records, "records", 3_000_000, "records in a backlog")
	flag.IntVar(&o.repeat, "repeat", 5, "how often kferry copies each backlog, at least; the medians count")
	flag.DurationVar(&o.window, "window", 15*time.Second, "how long caught-up and wide let a copier settle, and then how long they watch it")
	flag.IntVar(&o.wideTopics, "wide-topics", 200, "topics in the wide workload")
	flag.BoolVar(&o.kferryOnly, "kferry-only", false, "leave MirrorMaker 2 out, for tuning")
	flag.StringVar(&o.profiles, "profile", "", "write a CPU profile of kferry's last run of each workload to `DIR`/WORKLOAD.pprof")
	flag.Func("set", "add `KEY=VALUE` to kferry's file; may be repeated", func(setting string) error {
		o.settings = append(o.settings, setting)
		return nil
	})
	flag.Parse()

	if flag.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q; choose workloads with -workloads", flag.Arg(0))
	}
	if o.records < 1 || o.repeat < 1 || o.wideTopics < 1 || o.window <= 0 {
		return o, errors.New("-records, -repeat, -wide-topics and -window must be above zero")
	}
	names := strings.Split(*chosen, ",")
	for _, name := range names {
		if !slices.Contains(all, name) {
			return o, fmt.Errorf("there is no workload %q; choose from %s", name, strings.Join(all, ","))
		}
	}
	o.workloads = slices.DeleteFunc(workloads(), func(w workload) bool { return !slices.Contains(names, w.name) })
	if o.profiles != "" {
		return o, os.MkdirAll(o.profiles, 0o750)
	}
	return o, nil
}
