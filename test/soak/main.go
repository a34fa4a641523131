// Soak mixes faults of brokers, networks, topics and workers for as long as it is asked to, and then
// requires an exact copy. It needs what the tests with the kafka tag need.
package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/kferry/kferry/test/harness"
)

func main() {
	duration := flag.Duration("duration", time.Minute, "how long to go on beginning faults")
	seed := flag.Uint64("seed", 0, "repeats the schedule of an earlier run; by default a new one is drawn")
	only := flag.String("faults", "", "use only these, with commas: "+strings.Join(names(faults()), ", "))
	flag.Parse()
	chosen, err := choose(*only)
	if err == nil && (flag.NArg() > 0 || *duration <= 0) {
		err = fmt.Errorf("give no arguments, and a -duration above zero")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(2)
	}
	if *seed == 0 {
		*seed = 1 + rand.Uint64N(1<<32)
	}
	again := fmt.Sprintf("go run ./test/soak -seed %d -duration %s", *seed, *duration)
	if *only != "" {
		again += " -faults " + *only
	}
	fmt.Println("to repeat this schedule:", again)

	if err := harness.Program(func(t harness.T) { soak(t, newSchedule(*seed, chosen), *duration) }); err != nil {
		fmt.Printf("FAILED: %v\nto repeat this schedule: %s\n", err, again)
		os.Exit(1)
	}
}

func soak(t harness.T, s *schedule, duration time.Duration) {
	w := newWorld(t)
	began, steps := time.Now(), 0
	for ; time.Since(began) < duration; steps++ {
		step := s.next()
		fmt.Printf("%4.0f s  %d. %s\n", time.Since(began).Seconds(), steps+1, step)
		w.play(step)
		w.renewIfDue()
	}
	w.check()
	fmt.Printf("passed: %d faults, %d records compared, none lost or duplicated\n", steps, w.compared)
}
