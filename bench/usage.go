package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kferry/kferry/test/harness"
)

// cpuTime reads a process's CPU clock. /proc counts in steps of 10 ms, which is too coarse for kferry.
func cpuTime(t harness.T, p *harness.Process) time.Duration {
	const schedulerClock = 2
	var now unix.Timespec
	if err := unix.ClockGettime(^int32(p.Pid())<<3|schedulerClock, &now); err != nil { // as clock_getcpuclockid(3)
		t.Fatalf("reading the CPU time of process %d, which needs Linux: %v", p.Pid(), err)
	}
	return time.Duration(now.Nano())
}

// cpuShare watches a process for a while, and returns the per cent of one core that it used.
func cpuShare(t harness.T, p *harness.Process, window time.Duration) float64 {
	before, start := cpuTime(t, p), time.Now()
	time.Sleep(window)
	return 100 * float64(cpuTime(t, p)-before) / float64(time.Since(start))
}

// peakMemory returns the highest resident size of a running process, in MiB.
func peakMemory(t harness.T, p *harness.Process) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid()))
	harness.Check(t, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, err = fmt.Sscan(rest, &kib)
	harness.Check(t, err)
	return kib / 1024
}
