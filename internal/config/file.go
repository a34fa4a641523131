// Package config turns a MirrorMaker 2 properties file, Connect JSON or a Strimzi resource into typed settings.
package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kferry/kferry/internal/base/problem"
)

// File is a whole configuration.
type File struct {
	Name        string    // as given to Load
	Modified    time.Time // of the file; zero after Parse
	Clusters    []string
	Flows       []Flow // enabled, after --clusters, sorted by source and then target
	AllFlows    []Flow // before --clusters
	Warnings    []Warning
	MemoryBytes int64

	origin
}

// Options is what a configuration depends on besides its text.
type Options struct {
	Clusters  []string                        // keep only the flows into these; empty keeps all
	LookupEnv func(key string) (string, bool) // nil is the process's environment
	Offline   bool                            // nothing will connect, so Kubernetes Secrets need not be there
}

// WarningKind classifies a warning. Kinds appear in JSON, so they never change.
type WarningKind string

// The kinds of warning.
const (
	UnknownKey WarningKind = "unknown-key" // neither kferry nor MirrorMaker 2 has this key
	NoEffect   WarningKind = "no-effect"   // a real key, in a place where nothing reads it
	NotNeeded  WarningKind = "not-needed"  // tunes machinery that kferry does not have
	Suspicious WarningKind = "suspicious"  // a value that is unlikely to mean what it does
)

// Warning is something in a file that works, but perhaps not as its author thinks. It holds no secret.
type Warning struct {
	Kind    WarningKind `json:"kind"`
	Key     string      `json:"key,omitempty"`
	Line    int         `json:"line,omitempty"`
	Message string      `json:"message"`
	Reason  string      `json:"-"` // why a key is not needed, which Message says too
}

func (w Warning) String() string {
	if w.Key == "" && w.Line == 0 {
		return w.Message
	}
	return place(w.Key, w.Line) + " " + w.Message
}

func place(key string, line int) string {
	switch {
	case line == 0:
		return key
	case key == "":
		return fmt.Sprintf("line %d", line)
	}
	return fmt.Sprintf("%s (line %d)", key, line)
}

// Select returns the flows that --source and --target name. One that is empty matches any cluster.
func (f *File) Select(source, target string) ([]Flow, error) {
	flows := slices.DeleteFunc(slices.Clone(f.Flows), func(flow Flow) bool {
		return source != "" && flow.Source != source || target != "" && flow.Target != target
	})
	if len(flows) > 0 {
		return flows, nil
	}
	if len(f.Flows) == 0 {
		return nil, refusal(f.Name+" enables no flow", "add a line such as "+f.Clusters[0]+"->"+f.Clusters[1]+".enabled = true")
	}
	orAny := func(alias string) string {
		if alias == "" {
			return "*"
		}
		return alias
	}
	return nil, refusal(fmt.Sprintf("%s enables no flow %s->%s", f.Name, orAny(source), orAny(target)),
		"give --source and --target of one of: "+flowNames(f.Flows))
}

// SelectOne is Select for a command that works on exactly one flow.
func (f *File) SelectOne(source, target string) (Flow, error) {
	flows, err := f.Select(source, target)
	if err != nil {
		return Flow{}, err
	}
	if len(flows) > 1 {
		return Flow{}, refusal(fmt.Sprintf("%s has several flows (%s)", f.Name, flowNames(flows)), "choose one with --source and --target")
	}
	return flows[0], nil
}

func flowNames(flows []Flow) string {
	names := make([]string, len(flows))
	for i, flow := range flows {
		names[i] = flow.Name()
	}
	return strings.Join(names, ", ")
}

func refusal(cause, remedy string) error {
	return &problem.Problem{Kind: problem.Config, Cause: cause, Remedy: remedy}
}
