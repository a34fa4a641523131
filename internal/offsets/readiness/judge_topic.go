package readiness

import (
	"fmt"
	"time"

	"github.com/kferry/kferry/internal/base/display"
)

const (
	statusRemedy  = "'kferry status' says what is wrong"
	catchUpRemedy = "let the copy catch up; 'kferry status' shows how it stands"
	rereadRemedy  = "make sure that its consumers can take a record twice"
)

func (j *judge) topic(t Topic) {
	add := func(f Finding) {
		f.Subject, f.Topics = t.Name, []string{t.Name}
		j.add(f)
	}
	if t.Err != "" {
		add(Finding{Kind: Error, Cause: t.Name + ": " + t.Err, Remedy: statusRemedy})
	}
	if p := t.TargetTransaction; p != nil {
		add(Finding{
			Kind:   TargetTransaction,
			Cause:  fmt.Sprintf("a transaction does not end on partition %d of %s on %s, so read_committed consumers would stop before it", *p, t.Target, j.Target),
			Remedy: "wait for its timeout, or restart its producer; 'kafka-transactions find-hanging' finds one that never ends, and 'kafka-transactions abort' ends it",
		})
	}
	if t.Drift != nil {
		add(Finding{Kind: Offsets, Cause: t.Drift.Cause, Remedy: t.Drift.Remedy})
	}
	if j.Move == ConsumersOnly && !t.IsState {
		return
	}
	if t.TargetPartitions > t.Partitions {
		cause, remedy := Scatter(t, j.Source, j.Target)
		add(Finding{Kind: Partitions, Cause: cause, Remedy: remedy})
	}
	if j.Move == Failover {
		j.stranded(t, add)
	} else {
		j.drain(t, add)
	}
}

// Scatter describes a copy that has more partitions than its source.
func Scatter(t Topic, source, target string) (cause, remedy string) {
	cause = fmt.Sprintf("%s has %s on %s and %d on %s, so producers that move would send most keys to another partition than the one with their history",
		t.Target, display.Plural(int(t.TargetPartitions), "partition"), target, t.Partitions, source)
	return cause, fmt.Sprintf("that does no harm to records without keys; otherwise, if %s on %s holds only copies, delete it, so that it is created alike and filled again", t.Target, target)
}

func (j *judge) drain(t Topic, add func(Finding)) {
	if p := t.Transaction; p != nil {
		add(Finding{
			Kind: Transaction, Routine: true,
			Cause: fmt.Sprintf("a transaction is open on partition %d of %s", *p, t.Name), Remedy: "stop its producer, and let the transaction end",
		})
	}
	remedy := catchUpRemedy
	if t.Paused {
		remedy = fmt.Sprintf("the copy is paused: run 'kferry resume %s', with --topic if it was paused by name", j.Flags)
	}
	switch {
	case t.Unsure:
		add(Finding{
			Kind: Copy, Records: t.Uncopied,
			Cause:  fmt.Sprintf("%s cannot be asked how much of %s is still to be copied, which is at least %s", j.Source, t.Name, records(t.Uncopied)),
			Remedy: fmt.Sprintf("if %s is gone, 'kferry failover %s --dry-run' says what a move costs", j.Source, j.Flags),
		})
	case t.Uncopied > 0:
		add(Finding{
			Kind: Copy, Records: t.Uncopied, Routine: t.KeepingUp,
			Cause: fmt.Sprintf("%s of %s %s not been copied", records(t.Uncopied), t.Name, have(t.Uncopied)), Remedy: remedy,
		})
	case t.Unpadded:
		add(Finding{Kind: Copy, Routine: t.KeepingUp, Cause: t.Target + " has yet to be padded up to the end of " + t.Name, Remedy: remedy})
	case t.OwesRepair:
		add(Finding{Kind: Copy, Cause: owedRepair(t), Remedy: "let the flow repair that"})
	}
	if w := t.Writes; w != nil {
		add(Finding{
			Kind: Producers, Routine: true, Expected: w.Expected,
			Cause:  t.Name + " takes records on " + j.Source + w.pace(),
			Remedy: fmt.Sprintf("stop its producers; 'kferry clients --cluster %s' shows what is known of them", j.Source),
		})
	}
}

func (j *judge) stranded(t Topic, add func(Finding)) {
	if t.OwesRepair {
		add(Finding{Kind: State, Cause: owedRepair(t), Remedy: "the flow repairs that if " + j.Source + " returns"})
	}
	if t.Uncopied+t.Doubtful == 0 {
		return
	}
	amount := "at least " + records(t.Uncopied)
	if t.Uncopied == 0 {
		amount = "up to " + records(t.Doubtful)
	} else if t.Doubtful > 0 {
		amount += fmt.Sprintf(", and perhaps %d,", t.Uncopied+t.Doubtful)
	}
	add(Finding{
		Kind: Stranded, Records: t.Uncopied,
		Cause:  fmt.Sprintf("%s was seen to have %s of %s that %s lacks", j.Source, amount, t.Name, j.Target),
		Remedy: fmt.Sprintf("if %s returns, 'kferry stranded' says what became of them", j.Source),
	})
}

func owedRepair(t Topic) string {
	return "keys that were deleted from " + t.Name + " may live on in its copy"
}

func (a Activity) pace() string {
	if a.Every == 0 {
		return ""
	}
	return " about every " + a.Every.Round(time.Second).String()
}

func records(count int64) string { return display.Plural(count, "record") }

func have(count int64) string {
	if count == 1 {
		return "has"
	}
	return "have"
}
