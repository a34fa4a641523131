package mesh

import (
	"slices"
	"testing"

	"github.com/kferry/kferry/test/harness"
)

func TestEachClusterGetsEachRecordOnce(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ clusters, flows string }{
		"both ways":            {"AB", "AB BA"},
		"a tree":               {"ABCD", "AB BA BC CB BD DB"},
		"a full mesh":          {"ABC", fullMesh},
		"a mesh less one flow": {"ABC", "AB BA BC CB AC"},
	} {
		t.Run(name, func(t *testing.T) {
			m := fakeMesh(t, len(test.clusters))
			m.produce(t, test.clusters)
			file := m.file(t, test.flows)
			worker := harness.StartWorker(t, file)
			m.settle(t, test.clusters)
			worker.Stop(t)

			m.produce(t, test.clusters)
			harness.StartWorker(t, file)
			m.settle(t, test.clusters)
		})
	}
}

func TestClustersAreKnownByIDAcrossFiles(t *testing.T) {
	m := fakeMesh(t, 2)
	harness.StartWorker(t, m.file(t, "AB"))
	harness.StartWorker(t, m.file(t, "", "clusters=east,west", "west->east.enabled=true",
		"east.bootstrap.servers="+m.clusters["A"].Bootstrap(), "west.bootstrap.servers="+m.clusters["B"].Bootstrap()))
	m.settle(t, "AB")
}

func TestFlowsMayUseDifferentPolicies(t *testing.T) {
	m := fakeMesh(t, 2)
	harness.StartWorker(t, m.file(t, "AB BA", "A->B."+prefixed, "topics=.*"))
	for range 3 {
		m.produce(t, "AB")
		m.waitFor(t, "A", "AB")
		harness.Eventually(t, "the prefixed copy", func() error { return m.holds(t, "B", "A."+topic, "A") })
	}
	if topics := m.clusters["A"].Topics(t); slices.Contains(topics, "A."+topic) {
		t.Errorf("the prefixed copy came back: %v", topics)
	}
}

func TestAMeshWhoseFlowsStartAtDifferentTimes(t *testing.T) {
	m := fakeMesh(t, 3)
	file := m.file(t, fullMesh)
	// A->C is paused before it has begun, while B has A's records and B->C runs.
	flags := []string{"--config", file, "--source", "A", "--target", "C"}
	harness.Kferry(t, append([]string{"pause"}, flags...)...).OK(t)
	m.produce(t, "ABC")
	harness.StartWorker(t, file, "--clusters", "B")
	m.waitFor(t, "B", "ABC")
	harness.StartWorker(t, file, "--clusters", "A", "C")
	m.produce(t, "B")
	m.waitFor(t, "C", "BC")

	harness.Kferry(t, append([]string{"resume"}, flags...)...).OK(t)
	m.settle(t, "ABC")
}

func TestATopicThatIsDeniedForAWhileIsNeitherLostNorDoubled(t *testing.T) {
	m := fakeMesh(t, 3)
	file := m.file(t, fullMesh)
	worker := harness.StartWorker(t, file)
	m.settle(t, "ABC")

	edit := func(flag string) {
		harness.Kferry(t, "topics", "--config", file, "--source", "A", "--target", "C", flag, topic).OK(t)
	}
	edit("--add-blacklist")
	worker.WaitEvent(t, harness.Event{"flow": "A->C", "msg": "no source topic is copied"})
	worker.Stop(t)
	harness.StartWorker(t, file)
	m.produce(t, "A")
	m.waitFor(t, "B", "ABC")
	m.produce(t, "B")
	harness.Eventually(t, "B's records on C", func() error {
		before := m.written["A"]
		defer func() { m.written["A"] = before }()
		m.written["A"] = before[:len(before)-10]
		return m.holds(t, "C", topic, "ABC")
	})

	edit("--remove-blacklist")
	m.settle(t, "ABC")
}

func TestTheRestOfAMeshGoesOnWhileAClusterIsDown(t *testing.T) {
	m := fakeMesh(t, 3)
	file := m.file(t, fullMesh)
	worker := harness.StartWorker(t, file)
	m.settle(t, "ABC")
	worker.Stop(t)

	m.clusters["C"].Kill()
	harness.StartWorker(t, file)
	m.produce(t, "AB")
	m.waitFor(t, "AB", "ABC")
}

func TestRecordsAreNotLeftToAFlowThatWasTakenOutOfTheFile(t *testing.T) {
	m := fakeMesh(t, 3)
	worker := harness.StartWorker(t, m.file(t, "AB BC AC"))
	m.produce(t, "A")
	m.waitFor(t, "BC", "A")
	// B->C must have passed those before it may pass on A's records, or they would arrive twice.
	m.produce(t, "B")
	m.waitFor(t, "C", "AB")
	worker.Stop(t)

	m.produce(t, "A")
	worker = harness.StartWorker(t, m.file(t, "AB BC"))
	worker.WaitLog(t, "blocked", "A->C, which is not in this file and has no worker", "delete its journal mm2-kferry.A.internal on C")
	_, err := m.clusters["C"].Admin.DeleteTopic(t.Context(), "mm2-kferry.A.internal")
	harness.Check(t, err)
	m.waitFor(t, "C", "AB")
}
