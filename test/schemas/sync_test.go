package schemas_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/kferry/kferry/test/harness"
)

func TestEverySubjectThatRecordsCanNeedIsCopiedAndNoOther(t *testing.T) {
	m := newMirror(t)
	orders, secret := m.Topic(t, "orders", 1), m.Topic(t, "secret", 1)
	m.source.Register(t, secret+"-value", harness.Avro("Secret", 1))
	m.source.Register(t, secret+"-value", harness.Avro("Secret", 2))
	m.source.Register(t, secret+"-shop.Audit", harness.Avro("Audit", 1))
	m.source.Register(t, orders+"-value", referring("Order", 1, "Secret", secret+"-value", 1))
	m.source.Register(t, orders+"-value", referring("Order", 2, "Secret", secret+"-value", 1))
	m.source.Register(t, orders+"-key", harness.Schema{Type: "JSON", Schema: `{"type":"string"}`})
	m.source.Register(t, orders+"-shop.Refund", harness.Avro("Refund", 1))
	m.source.Register(t, "shop/common-types.proto", harness.Schema{Type: "PROTOBUF", Schema: `syntax = "proto3"; message Money { int64 cents = 1; }`})
	m.source.Do(t, http.MethodDelete, "/subjects/"+orders+"-value/versions/1", nil, nil)
	m.source.Do(t, http.MethodPut, "/config/"+orders+"-value", map[string]string{"compatibility": "FULL"}, nil)
	file, copied := m.file(t, m.Name()+".topics.exclude="+secret), m.Remote(orders)
	says(t, 0, m.Flow, file, "check", "has 0 of 6 versions in 5 subjects, and can import")
	says(t, 1, m.Flow, file, "schemas", "the target lacks 2 versions")

	worker := harness.StartWorker(t, file)
	m.cross(t, orders)
	want := []string{secret + "-value 1 1", copied + "-value 1 4 deleted", copied + "-value 2 5", copied + "-key 1 6", copied + "-shop.Refund 1 7", "shop/common-types.proto 1 8"}
	requireContents(t, m.target, "", want...)
	waitEqual(t, m.Flow, file)
	var config struct{ CompatibilityLevel string }
	if m.target.Do(t, http.MethodGet, "/config/"+copied+"-value", nil, &config); config.CompatibilityLevel != "FULL" {
		t.Errorf("the copy's level is %q", config.CompatibilityLevel)
	}
	if _, err := m.target.TryToRegister(copied+"-shop.Refund", harness.Avro("Refund", 2)); err == nil || modeOf(t, m.target, "other") != "READWRITE" {
		t.Errorf("the copy takes registrations (%v), or other subjects take none", err)
	}

	// With no record to call for them, a soft delete and a config follow, and a hard delete does not.
	m.source.Do(t, http.MethodDelete, "/subjects/"+orders+"-key/versions/1", nil, nil)
	m.source.Do(t, http.MethodDelete, "/subjects/"+orders+"-value/versions/1?permanent=true", nil, nil)
	m.source.Do(t, http.MethodPut, "/config/"+orders+"-value", map[string]string{"compatibility": "NONE"}, nil)
	waitEqual(t, m.Flow, file)
	want[3] += " deleted"
	requireContents(t, m.target, "", want...)
	harness.Until(t, "the metric", func() bool {
		_, metrics := worker.Get(t, "/metrics")
		return strings.Contains(metrics, `state="copied",target="`+m.TargetAlias+`"} 5`)
	})
	says(t, 0, m.Flow, file, "status", "5 of 5 versions copied, in 5 subjects")
	says(t, 0, m.Flow, file, "verify", "5 of 5 versions equal")
	says(t, 0, m.Flow, file, ready)

	worker.Stop(t)
	m.source.Register(t, orders+"-shop.Refund", harness.Avro("Refund", 2))
	says(t, 1, m.Flow, file, "verify", "subject "+orders+"-shop.Refund DIFFERS")
	says(t, 1, m.Flow, file, ready, "lacks 1 version of subject "+copied+"-shop.Refund")
	says(t, 0, m.Flow, file, "retire --yes")
	m.target.Register(t, copied+"-shop.Refund", harness.Avro("Refund", 3))
}

func TestARecordWaitsForItsSchema(t *testing.T) {
	m := newMirror(t)
	orders, secret := m.Topic(t, "orders", 1), m.Topic(t, "secret", 1)
	m.source.Register(t, secret+"-value", harness.Avro("Order", 1))
	m.target.Intercept(func(_ http.ResponseWriter, req *http.Request) bool {
		if req.Method == http.MethodPost {
			time.Sleep(200 * time.Millisecond) // so that a record which did not wait would win
		}
		return false
	})
	m.start(t, m.Name()+".topics.exclude="+secret)
	m.cross(t, orders)
	copied := m.Remote(orders) + "-value"

	m.source.Register(t, orders+"-value", harness.Avro("Order", 1)) // an old id, which had stayed behind
	m.cross(t, orders)
	requireContents(t, m.target, "", copied+" 1 1")

	m.source.Do(t, http.MethodDelete, "/subjects/"+secret+"-value/versions/1", nil, nil)
	m.source.Do(t, http.MethodDelete, "/subjects/"+secret+"-value/versions/1?permanent=true", nil, nil)
	m.source.Register(t, orders+"-value", harness.Avro("Order", 2)) // a new one, and as many versions as before
	m.cross(t, orders)
	requireContents(t, m.target, "", copied+" 1 1", copied+" 2 2")

	m.source.Register(t, m.Prefix+"late-value", harness.Avro("Late", 1)) // before its topic
	m.cross(t, orders)
	late := m.Topic(t, "late", 1)
	m.cross(t, late)
	requireContents(t, m.target, "", copied+" 1 1", copied+" 2 2", m.Remote(late)+"-value 1 3")
}

func TestACollidingIDBlocksItsTopicUntilAContextIsSet(t *testing.T) {
	m := newMirror(t)
	orders, plain := m.Topic(t, "orders", 1), m.Topic(t, "plain", 1)
	m.source.Register(t, orders+"-value", harness.Avro("Order", 1))
	m.source.Register(t, orders+"-value", harness.Avro("Order", 2))
	m.target.Register(t, "local-value", harness.Avro("Local", 1))
	m.Fill(t, orders, 3)
	const cause = "schema id 1 is version 1 of "
	says(t, 1, m.Flow, m.file(t), "check", cause+orders+"-value", "version 1 of local-value", "that blocks "+orders, "kferry.schemas.context")

	worker, file := m.start(t)
	harness.WaitProblem(t, worker, file, "schemas", cause)
	m.cross(t, plain)
	says(t, 1, m.Flow, file, ready, cause)
	says(t, 1, m.Flow, file, switchover, cause)
	says(t, 1, m.Flow, file, "schemas", cause)
	requireContents(t, m.target, "", "local-value 1 1")
	if size, mode := m.Target.Size(t, m.Remote(orders)), modeOf(t, m.target, m.Remote(orders)+"-value"); size > 0 || mode != "READWRITE" {
		t.Errorf("the copy has %d records, and its subject the mode %s", size, mode)
	}
	worker.Stop(t)

	_, file = m.start(t, "kferry.schemas.context=from-a")
	m.cross(t, orders)
	for context, name := range map[string]string{"": "Local", "/contexts/.from-a": "Order"} {
		var read harness.Schema
		if m.target.Do(t, http.MethodGet, context+"/schemas/ids/1", nil, &read); !strings.Contains(read.Schema, name) {
			t.Errorf("id 1 in the context %q is %s", context, read.Schema)
		}
	}
	requireContents(t, m.target, "", "local-value 1 1")
	waitEqual(t, m.Flow, file)
	harness.WaitHealthy(t, file)
}

func TestTheSameSchemaInAnotherLayoutIsNoCollision(t *testing.T) {
	m := newMirror(t)
	orders := m.Topic(t, "orders", 1)
	m.source.Register(t, orders+"-value", harness.Schema{Type: "PROTOBUF", Schema: `syntax = "proto3"; message Order { int64 id = 1; }`})
	m.target.Register(t, "earlier-value", harness.Schema{Type: "PROTOBUF", Schema: "syntax = \"proto3\";\n\nmessage Order {\n  int64 id = 1;\n}\n"})
	m.start(t)
	m.cross(t, orders)
	requireContents(t, m.target, "", "earlier-value 1 1", m.Remote(orders)+"-value 1 1")
}

func TestCopyingGoesOnWhileARegistryIsDown(t *testing.T) {
	for _, side := range []string{"source", "target"} {
		t.Run(side, func(t *testing.T) {
			m := newMirror(t)
			orders, down := m.Topic(t, "orders", 1), map[string]*harness.Registry{"source": m.source, "target": m.target}[side]
			worker, file := m.start(t)
			m.cross(t, orders)
			down.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
				w.WriteHeader(http.StatusServiceUnavailable)
				return true
			})
			m.source.Register(t, orders+"-value", harness.Avro("Order", 1))
			m.cross(t, orders)
			const cause = "answers with status 503, so records may be on the target without their schemas"
			harness.WaitProblem(t, worker, file, "schemas", cause)
			says(t, 1, m.Flow, file, ready, cause)
			harness.Until(t, "a failover to know of it", func() bool { return strings.Contains(says(t, 0, m.Flow, file, "failover --dry-run"), cause) })

			down.Intercept(nil)
			harness.WaitHealthy(t, file)
			requireContents(t, m.target, "", m.Remote(orders)+"-value 1 1")
			says(t, 0, m.Flow, file, ready)
		})
	}
}

func TestRateLimitsAndPassingFailuresAreWaitedOut(t *testing.T) {
	m := newMirror(t)
	orders := m.Topic(t, "orders", 1)
	m.source.Register(t, orders+"-value", harness.Avro("Order", 1))
	var imports atomic.Int32
	var limited atomic.Int64
	m.target.Intercept(func(w http.ResponseWriter, req *http.Request) bool {
		if req.Method != http.MethodPost {
			return false
		}
		switch imports.Add(1) {
		case 1:
			limited.Store(time.Now().UnixMilli())
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		case 2:
			if waited := time.Now().UnixMilli() - limited.Load(); waited < 1000 {
				t.Errorf("the request was repeated after %d ms", waited)
			}
			w.WriteHeader(http.StatusInternalServerError)
		default:
			return false
		}
		return true
	})
	m.start(t)
	m.cross(t, orders)
	requireContents(t, m.target, "", m.Remote(orders)+"-value 1 1")
}

func TestARegistryThatCannotImportIsNamed(t *testing.T) {
	m := newMirror(t)
	orders := m.Topic(t, "orders", 1)
	m.source.Register(t, orders+"-value", harness.Avro("Order", 1))
	m.Fill(t, orders, 1)
	m.target.Intercept(func(w http.ResponseWriter, req *http.Request) bool {
		if req.Method == http.MethodPut {
			w.WriteHeader(http.StatusMethodNotAllowed)
		}
		return req.Method == http.MethodPut
	})
	says(t, 1, m.Flow, m.file(t), "check", "cannot import schemas", "_schemas topic")
	worker, file := m.start(t)
	if remedy := harness.WaitProblem(t, worker, file, "schemas", "cannot import schemas"); !strings.Contains(remedy, "_schemas topic") {
		t.Errorf("the remedy is %q", remedy)
	}
	m.target.Intercept(nil)
	m.WaitCopy(t, orders)
	requireContents(t, m.target, "", m.Remote(orders)+"-value 1 1")
}
