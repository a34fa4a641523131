package batch

import (
	"errors"
	"fmt"
)

// CorruptError says that a batch cannot be trusted or cannot be read.
type CorruptError struct {
	Offset int64 // the batch's base offset
	Reason string
}

func (e *CorruptError) Error() string {
	return fmt.Sprintf("the batch at offset %d is unreadable: %s", e.Offset, e.Reason)
}

// TooLargeError says that one record makes a batch over the limit by itself.
type TooLargeError struct {
	Offset int64 // the record's
	Size   int   // of the smallest batch that could be made of it
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("the record at offset %d needs a batch of %d bytes", e.Offset, e.Size)
}

func (b Batch) corrupt(format string, args ...any) error {
	offset := int64(-1)
	if len(b) >= lengthAt {
		offset = b.BaseOffset()
	}
	return &CorruptError{Offset: offset, Reason: fmt.Sprintf(format, args...)}
}

func (b Batch) undecodable(codec Codec, err error) error {
	return b.corrupt("its records cannot be decompressed as %s: %v", codec, err)
}

// Oversize is what an OversizedError is about, in words that go before a limit.
type Oversize string

// What can be too large.
const (
	WholeBatch Oversize = "its batch takes"
	OneRecord  Oversize = "its batch has to be opened, and the record takes"
	Block      Oversize = "its batch has to be opened, and is compressed in blocks of"
	Expansion  Oversize = "its batch has to be opened, and expands to"
	OldEntry   Oversize = "it is in message format 0 or 1, and its batch expands to"
)

// OversizedError says that a record cannot be had within the memory that there is for it.
type OversizedError struct {
	Offset int64
	What   Oversize
	Size   int // 0 if it is not known
	Limit  int
}

func (e *OversizedError) Error() string {
	size := "more than"
	if e.Size > 0 {
		size = fmt.Sprintf("%d bytes, over", e.Size)
	}
	return fmt.Sprintf("the record at offset %d is too large for kferry: %s %s the limit of %d MiB", e.Offset, e.What, size, e.Limit>>20)
}

// ErrLarge says that a batch needs more than a few megabytes to be opened, and Limits.Small forbids that.
var ErrLarge = errors.New("the batch is large")

func isOversized(err error) bool {
	_, is := errors.AsType[*OversizedError](err)
	return is
}
