package pump

const (
	// A broker reads each request into one array. With Kafka's default heap, Java's collector gives an array of
	// half a MiB regions of its own, and a stream of those keeps it marking.
	requestBytes = 500 << 10
	// A request that waits for replicas costs more than that, however little it carries.
	replicatedRequestBytes = 1 << 20
)

// requestSize says when a produce request is full. A batch's size is known only once it is taken.
type requestSize struct {
	bytes, largest int
	replicated     bool
}

func (r *requestSize) add(batchBytes, replicas int) {
	r.bytes, r.largest, r.replicated = r.bytes+batchBytes, max(r.largest, batchBytes), r.replicated || replicas > 1
}

func (r *requestSize) hasRoom() bool {
	if r.replicated {
		return r.bytes < replicatedRequestBytes
	}
	return r.bytes+r.largest <= requestBytes
}
