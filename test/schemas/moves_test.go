package schemas_test

import (
	"net/http"
	"testing"

	"github.com/kferry/kferry/test/harness"
)

func TestSchemasFollowASwitchoverAndAFailback(t *testing.T) {
	m := newMirror(t)
	m.SameName = true
	back := mirror{m.Reversed(), m.target, m.source}
	orders := m.Topic(t, "orders", 1)
	subject := orders + "-value"
	m.source.Register(t, subject, harness.Avro("Order", 1))
	m.source.Register(t, subject, harness.Avro("Order", 2))
	shared := harness.Unique("shop.Address") // other tests' flows run between these clusters too
	m.source.Register(t, shared, harness.Avro("Address", 1))
	_, file := m.start(t, back.Settings()...)
	m.cross(t, orders)

	// The flow back neither brings a version back that the source has dropped, nor locks the source.
	m.source.Do(t, http.MethodDelete, "/subjects/"+subject+"/versions/1", nil, nil)
	waitEqual(t, m.Flow, file)
	m.source.Do(t, http.MethodDelete, "/subjects/"+subject+"/versions/1?permanent=true", nil, nil)
	says(t, 0, back.Flow, file, "schemas", "0 of 0 subjects differ")
	requireModes := func(onSource, onTarget string) {
		t.Helper()
		harness.Until(t, "the modes "+onSource+" and "+onTarget, func() bool {
			return modeOf(t, m.source, subject) == onSource && modeOf(t, m.target, subject) == onTarget
		})
	}
	requireModes("READWRITE", "IMPORT")

	says(t, 0, m.Flow, file, switchover, "Done")
	m.target.Register(t, shared, harness.Avro("Address", 2))
	id := m.target.Register(t, subject, harness.Avro("Order", 3))
	m.Target.Produce(t, harness.Numbered(orders, 0, 1)...)
	m.Source.WaitSize(t, orders, 2)
	var third harness.Schema
	if m.source.Do(t, http.MethodGet, "/subjects/"+subject+"/versions/3", nil, &third); third.ID != id {
		t.Errorf("version 3 has id %d on the source, and %d on the target", third.ID, id)
	}
	requireModes("IMPORT", "READWRITE")

	says(t, 0, back.Flow, file, switchover, "Done")
	m.source.Register(t, subject, harness.Avro("Order", 4))
	m.Fill(t, orders, 1)
	m.Target.WaitSize(t, orders, 3)
	requireContents(t, m.target, "", contents(t, m.source, "")...)
	requireModes("READWRITE", "IMPORT")
	harness.WaitHealthy(t, file)
}

func TestAFailoverOpensSubjectsWithoutTheSourceAndARollbackLocksThem(t *testing.T) {
	m := newMirror(t)
	orders, payments := m.Topic(t, "orders", 1), m.Topic(t, "payments", 1)
	m.source.Register(t, orders+"-value", harness.Avro("Order", 1))
	m.source.Register(t, payments+"-value", harness.Avro("Payment", 1))
	worker, file := m.start(t)
	m.cross(t, orders, payments)
	worker.Stop(t)
	m.source.Intercept(func(http.ResponseWriter, *http.Request) bool {
		t.Error("the source's registry was asked")
		return false
	})

	says(t, 0, m.Flow, file, "failover --yes --topic "+orders, "opened 1 subject")
	m.target.Register(t, m.Remote(orders)+"-value", harness.Avro("Order", 2))
	if mode := modeOf(t, m.target, m.Remote(payments)+"-value"); mode != "IMPORT" {
		t.Errorf("the subject of a topic that stays has the mode %s", mode)
	}
	says(t, 0, m.Flow, file, "rollback --yes")
	if mode := modeOf(t, m.target, m.Remote(orders)+"-value"); mode != "IMPORT" {
		t.Errorf("after the rollback the mode is %s", mode)
	}
}
