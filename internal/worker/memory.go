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
	baseMemory     = 24 << 20
	memoryInterval = time.Second
	// garbagePercent is half of Go's default. The heap is mostly batches, which a collection does not read.
	garbagePercent = 50
)

// limitMemory has Go's collector keep the process within the memory that the manual asks for, unless GOMEMLIMIT is set.
// Where more than that is in use, as with many partitions or groups, the limit stays above it, or the collector would never rest.
func limitMemory(ctx context.Context, budget int64) {
	if debug.SetMemoryLimit(-1) != math.MaxInt64 {
		return
	}
	defer debug.SetMemoryLimit(math.MaxInt64)
	if _, set := os.LookupEnv("GOGC"); !set {
		defer debug.SetGCPercent(debug.SetGCPercent(garbagePercent))
	}
	inUse := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	wait.Repeat(ctx, nil, func() time.Duration {
		metrics.Read(inUse)
		heap, stacks := int64(inUse[0].Value.Uint64()), int64(inUse[1].Value.Uint64())
		// What the budget holds comes and goes in large pieces, and needs no room to double.
		debug.SetMemoryLimit(2*budget + baseMemory + stacks + 2*max(heap-2*budget, 0))
		return memoryInterval
	})
}
