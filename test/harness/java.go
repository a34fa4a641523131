package harness

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// JVM says how to run something from Kafka's jars. Its zero value starts cheaply, on the
// launcher's version of Kafka.
type JVM struct {
	Version   string   // of Kafka
	FullSpeed bool     // the JVM's own compiler and collector settings, for benchmarks
	Heap      string   // as for -Xmx
	LogLevel  string   // warn unless set
	Flags     []string // without spaces
	ClassPath string   // comes after the jars; see CompileJava
}

// Start starts a command of the launcher in test/kafka.
func (j JVM) Start(t T, args ...string) *Process {
	t.Helper()
	return Spawn(t, "kafka "+args[0], j.command(t, args...))
}

// Tool runs one of Kafka's tools, such as "topics" or "consume", and returns its stdout.
func Tool(t T, args ...string) string {
	t.Helper()
	return JVM{}.Start(t, args...).Wait(t).OK(t)
}

// Java runs a one-file program with Kafka's jars on its class path, and returns its stdout.
func Java(t T, source string, args ...string) string {
	t.Helper()
	return Tool(t, slices.Concat([]string{"class", WriteFile(t, "Main.java", source)}, args)...)
}

// StreamsJar returns the path of Kafka Streams, which is not among the brokers' jars. It comes without RocksDB.
func StreamsJar(t T) string {
	t.Helper()
	return strings.TrimSpace(Tool(t, "streams-jar"))
}

// CompileJava compiles a source file against Kafka's client jar and any others, and returns the directory of the
// classes. It lasts as long as shared clusters do.
func CompileJava(t T, file string, libraries ...string) string {
	t.Helper()
	classes := TempDir(ownedBy{t, &processScope})
	jars := filepath.Join(strings.TrimSpace(Tool(t, "jars")), "kafka-clients-*.jar")
	clients, err := filepath.Glob(jars)
	Check(t, err)
	javac := exec.Command("javac", "-Xlint:all", "-Werror", "-cp", strings.Join(append(clients, libraries...), ":"), "-d", classes, file)
	Spawn(t, "javac", javac).Wait(t).OK(t)
	return classes
}

// StartMM2 starts MirrorMaker 2 on a properties file. Terminate stops it cleanly.
func StartMM2(t T, file string, args ...string) *Process {
	t.Helper()
	return JVM{}.Start(t, slices.Concat([]string{"mm2", file}, args)...)
}

func (j JVM) command(t T, args ...string) *exec.Cmd {
	t.Helper()
	if !j.FullSpeed {
		j.Heap = cmp.Or(j.Heap, "512m")
		j.Flags = slices.Concat(cheapFlags(), []string{"-XX:SharedArchiveFile=" + classArchive(t, j.Version)}, j.Flags)
	}
	return j.launcher(t, args...)
}

// launcher runs the launcher with exactly j's flags.
func (j JVM) launcher(t T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(filepath.Join(Root(t), "test", "kafka", "kafka"), args...)
	cmd.Env = append(os.Environ(), "KAFKA_JAVA_OPTS="+strings.Join(j.Flags, " "))
	for key, value := range map[string]string{"KAFKA_VERSION": j.Version, "KAFKA_HEAP": j.Heap, "KAFKA_LOG": j.LogLevel, "KAFKA_CLASSPATH": j.ClassPath} {
		if value != "" {
			cmd.Env = append(cmd.Env, key+"="+value)
		}
	}
	return cmd
}

// cheapFlags trade peak speed, which tests do not need, for less CPU at start.
func cheapFlags() []string {
	return []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xms192m", "-XX:MetaspaceSize=128m", "-XX:-UsePerfData", "-Xlog:disable"}
}
