//go:build kafka

package schemas_test

import (
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/kferry/kferry/test/harness"
)

var clusters = harness.Shared(harness.Options{Settings: shortSessions}, harness.Options{Settings: shortSessions})

var shortSessions = []string{"group.min.session.timeout.ms=1000"}

func startRegistry(t *testing.T) *harness.Registry { return harness.StartRegistry(t) }

func TestConfluentsDeserializerNeverMeetsAnUnknownID(t *testing.T) {
	const versions, each = 30, 100
	for name, sameName := range map[string]bool{"same names": true, "prefixed names": false} {
		t.Run(name, func(t *testing.T) {
			m := newMirror(t)
			m.SameName = sameName
			topic := m.Topic(t, "orders", 3)
			m.target.Intercept(func(_ http.ResponseWriter, req *http.Request) bool {
				if req.Method == http.MethodPost {
					time.Sleep(50 * time.Millisecond) // so that a record which did not wait would win
				}
				return false
			})
			python := func(args ...string) *harness.Process {
				args = append(append([]string{"testdata/orders.py"}, args...), strconv.Itoa(versions), strconv.Itoa(each))
				return harness.Spawn(t, args[1], exec.Command(harness.SchemaTool(t, "python"), args...))
			}
			file := m.file(t, "session.timeout.ms=2000")
			worker := harness.StartWorker(t, file)
			m.Target.WaitSize(t, m.Remote(topic), 0)
			consumer := python("consume", m.Target.Bootstrap(), m.target.Direct, m.Remote(topic))
			consumer.WaitLog(t, "assigned")
			producer := python("produce", m.Source.Bootstrap(), m.source.Direct, topic)
			for _, copied := range []int64{500, 1500, 2200} {
				m.Target.WaitSize(t, m.Remote(topic), copied)
				worker.Kill()
				worker = harness.StartWorker(t, file)
			}
			producer.Wait(t).OK(t)
			if said := strings.TrimSpace(consumer.Wait(t).OK(t)); said != "3000 records, 30 schemas" {
				t.Errorf("the consumer has read %s", said)
			}
			m.WaitCopy(t, topic)
			harness.Verify(t, file)
		})
	}
}
