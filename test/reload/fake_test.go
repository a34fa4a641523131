//go:build !kafka

package reload_test

import "github.com/kferry/kferry/test/harness"

var clusters = harness.Shared(harness.Options{Fake: true}, harness.Options{Fake: true}, harness.Options{Fake: true})
