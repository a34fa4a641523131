package cli

import (
	"bufio"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/flow"
	"github.com/kferry/kferry/internal/flow/orders"
	"github.com/kferry/kferry/internal/move"
)

// flowFlags are --config, --source and --target, which say what a command works on.
type flowFlags struct{ path, source, target string }

func (f *flowFlags) addConfigTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.path, "config", "", "the MirrorMaker 2 properties file, or Connect JSON")
}

func (f *flowFlags) addTo(cmd *cobra.Command) {
	f.addConfigTo(cmd)
	cmd.Flags().StringVar(&f.source, "source", "", "the flow's source cluster, where the file has several flows")
	cmd.Flags().StringVar(&f.target, "target", "", "the flow's target cluster, where the file has several flows")
}

func (f *flowFlags) load() (*config.File, error) {
	if f.path == "" {
		return nil, &problem.Problem{Kind: problem.Config, Cause: "--config is missing", Remedy: "give the file that 'kferry run' runs"}
	}
	return config.Load(f.path, config.Options{})
}

// all returns the flows for a command that only reads. They have no client yet, and closeAll closes them.
func (f *flowFlags) all(cmd *cobra.Command) ([]*flow.Flow, error) {
	return f.choose(cmd, func(file *config.File) ([]config.Flow, error) { return file.Select(f.source, f.target) })
}

func closeAll(flows []*flow.Flow) {
	for _, f := range flows {
		f.Close()
	}
}

// one returns the flow for a command that needs exactly one, once prepare has succeeded on it. It must be closed.
func (f *flowFlags) one(cmd *cobra.Command, prepare func(*flow.Flow) error) (*flow.Flow, error) {
	flows, err := f.choose(cmd, func(file *config.File) ([]config.Flow, error) {
		settings, err := file.SelectOne(f.source, f.target)
		return []config.Flow{settings}, err
	})
	if err != nil {
		return nil, err
	}
	if err := prepare(flows[0]); err != nil {
		closeAll(flows)
		return nil, err
	}
	return flows[0], nil
}

func (f *flowFlags) choose(cmd *cobra.Command, pick func(*config.File) ([]config.Flow, error)) (flows []*flow.Flow, err error) {
	log, err := newLogger(cmd)
	if err != nil {
		return nil, err
	}
	file, err := f.load()
	if err != nil {
		return nil, err
	}
	picked, err := pick(file)
	for _, settings := range picked {
		flows = append(flows, flow.New(file, settings, log))
	}
	return flows, err
}

// open returns the one flow with the clients of some roles and its journal, which has to exist.
func (f *flowFlags) open(cmd *cobra.Command, roles flow.Role) (*flow.Flow, error) {
	return f.one(cmd, func(opened *flow.Flow) error { return opened.Open(cmd.Context(), roles) })
}

// mover returns a Mover for the one flow, and a function that closes both.
func (f *flowFlags) mover(cmd *cobra.Command, roles flow.Role) (_ *move.Mover, closeBoth func(), err error) {
	opened, err := f.open(cmd, roles)
	if err != nil {
		return nil, nil, err
	}
	mover, closeBoth := moverOn(opened)
	return mover, closeBoth, nil
}

// moverWithAnySource is mover for a command that does what it can where the source's keys are missing.
func (f *flowFlags) moverWithAnySource(cmd *cobra.Command) (_ *move.Mover, closeBoth func(), err error) {
	opened, err := f.open(cmd, flow.OnTarget)
	if err != nil {
		return nil, nil, err
	}
	if err := opened.Connect(flow.OnSource); err != nil {
		warn(cmd, err.Error())
	}
	mover, closeBoth := moverOn(opened)
	return mover, closeBoth, nil
}

func moverOn(opened *flow.Flow) (_ *move.Mover, closeBoth func()) {
	mover := move.New(opened)
	return mover, func() {
		mover.Close()
		opened.Close()
	}
}

// orders opens the one flow for orders, and returns a function that closes it.
func (f *flowFlags) orders(cmd *cobra.Command) (taker orders.Orders, closeFlow func(), err error) {
	opened, err := f.one(cmd, func(opened *flow.Flow) (err error) {
		taker, err = orders.For(cmd.Context(), opened)
		return err
	})
	return taker, opened.Close, err
}

// confirmFlags are --dry-run and --yes, for a command that shows its plan and asks.
type confirmFlags struct{ dryRun, yes bool }

func (c *confirmFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "show the plan and change nothing")
	cmd.Flags().BoolVar(&c.yes, "yes", false, "do not ask")
}

// ask returns nil if the plan may be carried out. The question goes to stderr, to leave results clean.
func (c *confirmFlags) ask(cmd *cobra.Command, question string) error {
	if c.yes {
		return nil
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s [y/N] ", question)
	answers := make(chan string, 1)
	// A read of stdin cannot be cancelled, so on an interrupt this ends with the process.
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case <-cmd.Context().Done():
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "Nothing was changed. Answer y, or give --yes, to go ahead.")
	return errAnswerIsNo
}
