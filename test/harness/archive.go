package harness

import (
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kadm"
)

// classArchive returns a class-data-sharing archive for a version of Kafka, which halves the cost
// of starting a broker. It is made on first use and kept beside the jars.
func classArchive(t T, version string) string {
	t.Helper()
	locate := JVM{Version: version}.launcher(t, "jars")
	locate.Stderr = os.Stderr
	jars, err := locate.Output()
	if err != nil {
		t.Fatalf("fetching Kafka's jars, which needs Java 17 and mvn: %v", err)
	}
	java, err := exec.LookPath("java")
	Check(t, err)
	info, err := os.Stat(java)
	Check(t, err)
	// An archive only suits the JVM that made it.
	jvm := crc32.ChecksumIEEE(fmt.Append(nil, java, info.ModTime().Unix()))
	path := fmt.Sprintf("%s-%08x.jsa", strings.TrimSpace(string(jars)), jvm)

	lock, err := os.Create(path + ".lock")
	Check(t, err)
	defer lock.Close()
	Check(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	if _, err := os.Stat(path); err != nil {
		Check(t, Scoped(func(t T) { recordClasses(t, version, path) }))
	}
	return path
}

// recordClasses puts a broker through what tests do, and has it archive the classes that it used.
func recordClasses(t T, version, path string) {
	partial := path + ".partial"
	flags := append(cheapFlags(), "-XX:ArchiveClassesAtExit="+partial)
	c := Start(t, Options{JVM: JVM{Version: version, FullSpeed: true, Flags: flags}})
	c.CreateTopic(t, "training", 1)
	c.SetTopicConfig(t, "training", "retention.ms", "-1")
	load := c.StartLoad(t, Load{Topic: "training", Transactional: true})
	load.WaitFor(t, 100)
	load.Stop(t)
	c.Read(t, "training", Committed)
	c.Commit(t, "training", kadm.Offset{Topic: "training", At: 1})
	c.Brokers[0].Terminate(t)
	if os.Rename(partial, path) != nil {
		// This JVM cannot archive. It ignores an empty archive, which saves trying again.
		Check(t, os.WriteFile(path, nil, 0o600))
	}
}
