package harness

import (
	"bytes"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// shownLines is how much of a process's log a failed test shows.
const shownLines = 60

// Process is a child process. It is killed when its test ends.
type Process struct {
	name           string
	cmd            *exec.Cmd
	stdout, stderr output
	done           chan struct{}
}

// Result is what a finished command left. Code is -1 if a signal ended it.
type Result struct {
	Code           int
	Stdout, Stderr string
}

// Spawn starts cmd and captures its output.
func Spawn(t T, name string, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{name: name, cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	cmd.SysProcAttr = childAttributes()
	cmd.WaitDelay = time.Second
	Check(t, cmd.Start())
	go func() {
		defer close(p.done)
		_ = cmd.Wait() // Wait reports the exit code.
	}()
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("%s (pid %d) wrote:\n%s", name, p.Pid(), p.tail())
		}
	})
	return p
}

// Pid returns the process id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Log returns what the process has written to stderr so far.
func (p *Process) Log() string { return p.stderr.String() }

// Stdout returns what the process has written to stdout so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Running reports whether the process has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Signal sends a signal, unless the process has exited.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Freeze suspends the process with SIGSTOP.
func (p *Process) Freeze() { p.Signal(syscall.SIGSTOP) }

// Thaw lets a frozen process go on.
func (p *Process) Thaw() { p.Signal(syscall.SIGCONT) }

// Kill is kill -9. It returns once the process is gone.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.done
}

// Terminate sends SIGTERM and waits for the exit.
func (p *Process) Terminate(t T) Result {
	t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait(t)
}

// Wait waits for the process to exit by itself.
func (p *Process) Wait(t T) Result {
	t.Helper()
	select {
	case <-p.done:
	case <-time.After(Patience):
		p.Signal(syscall.SIGQUIT) // Both Go and Java answer with their stacks.
		time.Sleep(time.Second)
		t.Fatalf("%s still ran after %s:\n%s", p.name, Patience, p.Log())
	}
	return Result{Code: p.cmd.ProcessState.ExitCode(), Stdout: p.Stdout(), Stderr: p.Log()}
}

// WaitLog waits for a line of the log that holds all of parts, and returns it.
func (p *Process) WaitLog(t T, parts ...string) string {
	t.Helper()
	var found string
	p.until(t, "a log line with "+strings.Join(parts, " and "), func() bool {
		for line := range strings.Lines(p.Log()) {
			if containsAll(line, parts) {
				found = line
				return true
			}
		}
		return false
	})
	return found
}

// until is Until, but gives up as soon as the process has exited.
func (p *Process) until(t T, what string, holds func() bool) {
	t.Helper()
	Until(t, what, func() bool {
		running := p.Running()
		if holds() {
			return true
		}
		if !running {
			t.Fatalf("waited for %s, but %s ended with %s:\n%s", what, p.name, p.cmd.ProcessState, p.tail())
		}
		return false
	})
}

func (p *Process) tail() string {
	lines := strings.Split(strings.TrimSpace(p.Stdout()+p.Log()), "\n")
	return strings.Join(lines[max(0, len(lines)-shownLines):], "\n")
}

func containsAll(text string, parts []string) bool {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return false
		}
	}
	return true
}

// output is a buffer that can be read while the process writes.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
