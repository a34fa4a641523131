// Package copy_test checks, through the binary, that `kferry run` copies topics faithfully and once.
package copy_test

import (
	"testing"

	"github.com/kferry/kferry/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// fakeFlow returns a flow between fake clusters of its own.
func fakeFlow(t *testing.T, options harness.Options) *harness.Flow {
	t.Helper()
	t.Parallel()
	options.Fake = true
	clusters := harness.StartAll(t, options, options)
	return harness.NewFlow(clusters[0], clusters[1])
}
