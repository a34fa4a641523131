package harness

import (
	"context"
	"errors"
	"time"
)

// Patience is how long the harness waits for anything. Only a failing test waits that long, so it
// is sized for an overloaded machine.
const Patience = 2 * time.Minute

// Eventually calls check until it returns nil. It fails the test with the last error after Patience.
func Eventually(t T, what string, check func() error) {
	t.Helper()
	Within(t, Patience, what, check)
}

// Within is Eventually with a limit of its own.
func Within(t T, limit time.Duration, what string, check func() error) {
	t.Helper()
	if err := poll(limit, check); err != nil {
		t.Fatalf("waited %s for %s: %v", limit, what, err)
	}
}

func poll(limit time.Duration, check func() error) error {
	deadline := time.Now().Add(limit)
	for pause := 10 * time.Millisecond; ; pause = min(pause*3/2, 250*time.Millisecond) {
		if err := check(); err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

// Until waits for a condition that has nothing to say about why it does not hold.
func Until(t T, what string, holds func() bool) {
	t.Helper()
	Eventually(t, what, func() error {
		if !holds() {
			return errors.New("it did not happen")
		}
		return nil
	})
}

// retry is Eventually for requests. Each try is cut short, so that a frozen broker cannot use up the wait.
func retry(t T, what string, try func(context.Context) error) {
	t.Helper()
	Eventually(t, what, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), Patience/6)
		defer cancel()
		return try(ctx)
	})
}
