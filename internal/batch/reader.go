package batch

import "encoding/binary"

// reader takes fields from untrusted bytes. Once one does not fit, failed is set and all are zero.
type reader struct {
	data   []byte
	failed bool
}

func (r *reader) fail() { r.data, r.failed = nil, true }

func (r *reader) take(n int) []byte {
	if n < 0 || n > len(r.data) {
		r.fail()
		return nil
	}
	field := r.data[:n:n]
	r.data = r.data[n:]
	return field
}

// nullable takes n bytes, where -1 stands for null.
func (r *reader) nullable(n int64) []byte {
	if n == -1 {
		return nil
	}
	if n > int64(len(r.data)) {
		r.fail()
	}
	return r.take(int(n))
}

func (r *reader) int32() int32 {
	if field := r.take(4); !r.failed {
		return int32(binary.BigEndian.Uint32(field))
	}
	return 0
}

func (r *reader) int64() int64 {
	if field := r.take(8); !r.failed {
		return int64(binary.BigEndian.Uint64(field))
	}
	return 0
}

func (r *reader) varint() int64 {
	value, n := binary.Varint(r.data)
	if n <= 0 {
		r.fail()
		return 0
	}
	r.data = r.data[n:]
	return value
}
