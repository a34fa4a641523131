package harness

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Transaction is an open transaction with a producer of its own.
type Transaction struct{ client *kgo.Client }

// Begin opens a transaction and writes records in it.
func (c *Cluster) Begin(t T, records ...*kgo.Record) *Transaction {
	t.Helper()
	tx := &Transaction{c.NewClient(t, kgo.TransactionalID(Unique("transaction-")), kgo.TransactionTimeout(5*Patience))}
	Check(t, tx.client.BeginTransaction())
	tx.Produce(t, records...)
	return tx
}

// Produce writes more records in the transaction.
func (tx *Transaction) Produce(t T, records ...*kgo.Record) {
	t.Helper()
	Check(t, Flush(tx.client, records))
}

// Commit commits the transaction. Its markers follow a moment later: see WaitStable.
func (tx *Transaction) Commit(t T) {
	t.Helper()
	tx.end(t, kgo.TryCommit)
}

// Abort aborts the transaction.
func (tx *Transaction) Abort(t T) {
	t.Helper()
	tx.end(t, kgo.TryAbort)
}

func (tx *Transaction) end(t T, outcome kgo.TransactionEndTry) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	Check(t, tx.client.EndTransaction(ctx, outcome))
}
