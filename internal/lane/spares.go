package lane

// largestSpare keeps one huge record from tying up its memory.
const largestSpare = 2 << 20

// spares is the memory of a private chain's sent batches, in which it builds the next ones. As garbage it would
// double the worker's size.
type spares struct {
	lent  []byte // of the batch that the last Step has
	free  [][]byte
	bytes int
}

// reclaim takes back the memory that the last Step had.
func (s *spares) reclaim() {
	if size := cap(s.lent); size > 0 && size <= largestSpare {
		s.free, s.bytes = append(s.free, s.lent[:0]), s.bytes+size
	}
	s.lent = nil
}

// take returns an empty buffer, or nil.
func (s *spares) take() []byte {
	last := len(s.free) - 1
	if last < 0 {
		return nil
	}
	buffer := s.free[last]
	s.free[last] = nil
	s.free, s.bytes = s.free[:last], s.bytes-cap(buffer)
	return buffer
}
