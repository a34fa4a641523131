// Package lane makes every copy and resume decision for one partition. It is pure: it has no sockets,
// clock or goroutines, and reaches the world through the interfaces of Env. Package pump drives it
// against Kafka, and the simulator in this package's tests drives the same code against a model.
//
// A broker appends a batch only if its sequence is the next one for its producer id and epoch. A chain
// is one such epoch, in which sequence n is the nth source record from the chain's start that passes
// its filter. Anyone can count that, so nothing is written ahead, and a stale worker can only send the
// same record under the same number.
//
// A lane lives in turns. Resume finds out where the copy stands and returns a Copier. The Copier takes
// fetches and gives batches until anything at all goes wrong; then it ends, and the next Resume asks
// the brokers again. These rules hold throughout:
//
//	A. A sequence never gets a second meaning. Another filter or source leader epoch, and retention
//	   or truncation on the source, need a new chain.
//	B. A chain is claimed by writing the next number and reading the journal through that record. The
//	   first claim of a number wins, and no claim is ever sent twice.
//	C. Only acks=all acknowledges. Batches and claims are sent only under the lease.
//	D. After an error or an unknown outcome the turn ends: nothing is sent again before a resume has
//	   looked at the log. Points come only from what was acknowledged or fetched.
//	E. A broker that has forgotten the producer accepts any sequence, so nothing follows a batch that
//	   it may forget before that is acknowledged, unless a refusal would close the connection.
//	F. A shared chain never crosses a hole, which two workers could count differently. Such a stretch
//	   gets a private chain, whose batches are announced in the journal before they are sent.
//	G. A broker that does not fence older epochs takes a late batch of one chain for the next of another,
//	   and then swallows the real one. There only its claimer writes to a chain, and the next chain has
//	   another producer id unless all batches with this one have been answered.
//	H. A marker has no sequence, and one too many cannot be undone. So markers and batches wait for each
//	   other's acknowledgements, and a turn's first marker lands only if no other has since it looked.
//
// A, B, F, G and acks=all prevent loss. H keeps offsets identical, where they are to be. The rest keep duplicates
// rare. Duplicates and drifts that still come about are put on record.
package lane
