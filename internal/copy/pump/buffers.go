package pump

import (
	"math/bits"
	"runtime"
	"runtime/metrics"
	"sync"
)

// Buffers are reused in two sizes for each doubling: 512, 768, 1024, 1536 and so on, up to 8 MiB.
const (
	smallestBuffer = 512
	bufferSizes    = 29
)

type buffer struct{ bytes []byte }

type buffers [bufferSizes]sync.Pool

func sizeOfClass(class int) int { return smallestBuffer / 2 * (2 + class%2) << (class / 2) }

// classOf returns the smallest class that holds a size.
func classOf(size int) int {
	class := 2 * bits.Len(uint(max(size-1, 0)/smallestBuffer))
	if class > 0 && size <= sizeOfClass(class-1) {
		class--
	}
	return class
}

// fillsBuffer rounds a size down to that of a buffer.
func fillsBuffer(size int) int { return sizeOfClass(classOf(size+1) - 1) }

func (b *buffers) get(size int) *buffer {
	class := classOf(size)
	if class >= len(b) {
		collectFor(size)
		return &buffer{make([]byte, size)}
	}
	if buf, ok := b[class].Get().(*buffer); ok {
		buf.bytes = buf.bytes[:size]
		return buf
	}
	return &buffer{make([]byte, size, sizeOfClass(class))}
}

func (b *buffers) put(buf *buffer) {
	if class := classOf(cap(buf.bytes)); class < len(b) {
		b[class].Put(buf)
	}
}

// collectFor waits for a collection if some more bytes would bring the heap near Go's memory limit. That limit is soft:
// a collection that runs beside the copy frees one huge batch only after the next few have got memory of their own.
func collectFor(bytes int) {
	const spare = 48 << 20 // for the runtime itself, and what others allocate meanwhile
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/gomemlimit:bytes"}}
	metrics.Read(heap)
	if heap[0].Value.Uint64()+uint64(bytes)+spare > heap[1].Value.Uint64() {
		runtime.GC()
	}
}
