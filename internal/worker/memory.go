package worker

import (
	"context"
	"math"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/kferry/kferry/internal/base/wait"
)

const (
	// baseMemory is the 64 MiB that the manual adds to twice the budget, less the program itself, which Go does not count.
	baseMemory = 20 << 20
	// smallState is what a worker with few partitions keeps besides batches. A collection reads that, and not the batches.
	smallState = 16 << 20
	// garbagePercent is half of Go's default, for as long as collections are that cheap.
	garbagePercent = 50

	memoryInterval  = time.Second
	growingInterval = 50 * time.Millisecond
)

// limitMemory has Go's collector keep the process within the memory that the manual asks for, unless GOMEMLIMIT is set.
// Where more than that is in use, as with many partitions or groups, the limit stays above it, or the collector would never rest.
func limitMemory(ctx context.Context, budgetBytes func() int64) {
	if debug.SetMemoryLimit(-1) != math.MaxInt64 {
		return
	}
	defer debug.SetMemoryLimit(math.MaxInt64)
	usual := debug.SetGCPercent(garbagePercent)
	defer debug.SetGCPercent(usual)
	_, chosen := os.LookupEnv("GOGC")
	inUse := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	var largest int64
	var grewAt time.Time
	percent := garbagePercent
	wait.Repeat(ctx, nil, func() time.Duration {
		metrics.Read(inUse)
		heap, stacks, state := int64(inUse[0].Value.Uint64()), int64(inUse[1].Value.Uint64()), int64(inUse[2].Value.Uint64())
		// What the budget holds comes and goes in large pieces, and needs no room to double.
		budget := budgetBytes()
		debug.SetMemoryLimit(2*budget + baseMemory + stacks + max(2*(heap-2*budget), 3*(state-smallState)/2, 0))
		if percent != usual && (chosen || state > smallState) {
			percent = usual
			debug.SetGCPercent(usual)
		}
		if kept := state + stacks; kept > largest+largest/16 {
			largest, grewAt = kept, time.Now()
		}
		if time.Since(grewAt) < memoryInterval { // lanes start by the thousand, and a limit that lags would have the collector spin
			return growingInterval
		}
		return memoryInterval
	})
}
