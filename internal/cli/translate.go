package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/kferry/kferry/internal/base/problem"
	"github.com/kferry/kferry/internal/config"
	"github.com/kferry/kferry/internal/move"
	"github.com/kferry/kferry/internal/offsets/offsetfile"
	"github.com/kferry/kferry/internal/offsets/translate"
)

// maxOffsetsFile has room for some 300,000 partitions.
const maxOffsetsFile = 16 << 20

type translateCommand struct {
	flow          flowFlags
	position      offsetfile.Position
	path          string
	reverse, json bool
}

func newTranslateCommand() *cobra.Command {
	var t translateCommand
	cmd := &cobra.Command{
		Use:   "translate --config FILE [--source A --target B] (--topic T --partition P --offset N | --from-file FILE) [--reverse]",
		Short: "Turn offsets on the source into offsets on the target, or back",
		Long: `An offset is a consumer's position: the next record to read. The answer is the position of the first
record that the consumer has not read. Where that cannot be known, the answer is earlier, and says why.
--from-file takes rows of topic,partition,offset, or Spark's {"topic":{"0":15}}, and answers in the same form.
It also works when the source is gone.`,
		Example: "  kferry translate --config mm2.properties --topic orders --partition 0 --offset 1500\n" +
			"  kferry translate --config mm2.properties --topic A.orders --partition 0 --offset 1200 --reverse\n" +
			"  kferry translate --config mm2.properties --from-file offsets.json",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return t.run(cmd) },
	}
	t.flow.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&t.position.Topic, "topic", "", "the topic's name on the source; with --reverse, either of its names")
	flags.Int32Var(&t.position.Partition, "partition", 0, "the partition")
	flags.Int64Var(&t.position.Offset, "offset", 0, "the offset on the source; with --reverse, on the target")
	flags.StringVar(&t.path, "from-file", "", "translate all the offsets in this `file`; - is stdin")
	flags.BoolVar(&t.reverse, "reverse", false, "translate from the target to the source")
	flags.BoolVar(&t.json, "json", false, "print JSON, which also says whether each answer is exact")
	cmd.MarkFlagsRequiredTogether("topic", "partition", "offset")
	cmd.MarkFlagsOneRequired("topic", "from-file")
	cmd.MarkFlagsMutuallyExclusive("topic", "from-file")
	return cmd
}

func (t *translateCommand) run(cmd *cobra.Command) error {
	file, err := t.positions(cmd)
	if err != nil {
		return err
	}
	mover, closeFlow, err := t.flow.moverWithAnySource(cmd)
	if err != nil {
		return err
	}
	defer closeFlow()
	answers, gone, err := mover.Translate(cmd.Context(), file.Positions, t.reverse)
	if err != nil {
		return err
	}
	if gone != nil {
		warn(cmd, gone.Error()+", so the answers come from the journal and the target")
	}
	for i, a := range answers {
		file.Positions[i].Offset, file.Positions[i].Topic = a.Offset, a.TargetTopic
		if t.reverse {
			file.Positions[i].Topic = a.SourceTopic
		}
		if t.path != "" && !a.Exact {
			warn(cmd, translationText(a, t.reverse))
		}
		if a.PassesDirect {
			warn(cmd, fmt.Sprintf("%s-%d has records before offset %d that this flow did not write, which a job that starts there does not read", a.TargetTopic, a.Partition, a.Offset))
		}
	}
	if t.path == "" {
		return printResult(cmd, t.json, answers[0], asLines(translationText(answers[0], t.reverse)))
	}
	return printResult(cmd, t.json, map[string]any{"offsets": answers}, file.String())
}

func (t *translateCommand) positions(cmd *cobra.Command) (file offsetfile.File, err error) {
	if !cmd.Flag("from-file").Changed {
		if t.position.Offset < 0 || t.position.Partition < 0 {
			return file, errors.New("--offset and --partition cannot be negative")
		}
		return offsetfile.File{Positions: []offsetfile.Position{t.position}}, nil
	}
	text, err := t.readFile(cmd)
	if err == nil {
		file, err = offsetfile.Parse(text)
	}
	if err != nil {
		return file, &problem.Problem{
			Kind: problem.Config, Cause: fmt.Sprintf("cannot use --from-file %s: %v", config.QuotePath(t.path), err),
			Remedy: `give a file with rows of topic,partition,offset, or with JSON such as {"orders":{"0":15}}`,
		}
	}
	return file, nil
}

func (t *translateCommand) readFile(cmd *cobra.Command) (string, error) {
	in := cmd.InOrStdin()
	if t.path != "-" {
		opened, err := os.Open(t.path)
		if err != nil {
			return "", errors.Unwrap(err)
		}
		defer opened.Close()
		in = opened
	}
	data, err := io.ReadAll(io.LimitReader(in, maxOffsetsFile+1))
	if err != nil {
		return "", err
	} else if len(data) > maxOffsetsFile {
		return "", fmt.Errorf("it is over the limit of %d MiB", maxOffsetsFile>>20)
	}
	return config.DecodeText(data)
}

func translationText(t move.Translation, reverse bool) string {
	from := fmt.Sprintf("%s-%d offset %d on the source", t.SourceTopic, t.Partition, t.SourceOffset)
	to := fmt.Sprintf("%s-%d offset %d on the target", t.TargetTopic, t.Partition, t.TargetOffset)
	if reverse {
		from, to = to, from
	}
	switch t.Doubt {
	case "":
		return from + " is " + to + " (exact)"
	case translate.Expired, translate.NeverCopied:
		return from + " is " + to + " (inexact: " + t.Doubt.Explain() + ")"
	}
	return from + " is " + to + " (inexact, rounded down: " + t.Doubt.Explain() + ")"
}
