package op

import (
	"fmt"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/plan"
)

// Memory counts the state of a query's operators against its limit.
type Memory struct {
	Limit    int64 // in bytes; 0 for none
	accounts []Account
	used     int64
}

// Account is the state of one operator.
type Account struct {
	Name   string     // the operator, as EXPLAIN shows it
	Advice string     // how to need less
	Bytes  func() int // takes constant time
	Peak   int64
	mined  bool // it holds sets of items, and may fill only agg.HoldLimit
}

// Open adds an account.
func (m *Memory) Open(name, advice string, bytes func() int) {
	m.accounts = append(m.accounts, Account{Name: name, Advice: advice, Bytes: bytes})
}

// openHolder adds the account of an operator that holds the rows of n. If they are
// mined there may be more than any memory holds, and filling it first would take minutes.
func (m *Memory) openHolder(n *plan.Node, name, advice string, bytes func() int) {
	a := Account{Name: name, Advice: advice, Bytes: bytes}
	n.Walk(func(n *plan.Node) {
		if g, ok := n.Op.(*plan.Aggregate); ok && g.Mines() {
			a.mined, a.Advice = true, "ask for fewer itemsets with a higher support, max_size, kind or top"
		}
	})
	m.accounts = append(m.accounts, a)
}

// Accounts returns the accounts, in the order in which they were opened.
func (m *Memory) Accounts() []Account { return m.accounts }

// Used returns the bytes held at the last Check.
func (m *Memory) Used() int64 { return m.used }

// Pressed reports whether state should be given up where there is a choice.
func (m *Memory) Pressed() bool { return m.Limit > 0 && m.used > m.Limit/2 }

// Check returns a *MemoryError if the state has passed the limit.
func (m *Memory) Check() error {
	var largest *Account
	var most int64
	m.used = 0
	for i := range m.accounts {
		a := &m.accounts[i]
		n := int64(a.Bytes())
		m.used, a.Peak = m.used+n, max(a.Peak, n)
		if a.mined && n > agg.HoldLimit(m.Limit) {
			return &MemoryError{Limit: agg.HoldLimit(m.Limit), Holds: n, Operator: a.Name, Advice: a.Advice}
		}
		if n >= most {
			largest, most = a, n
		}
	}
	if m.Limit > 0 && m.used > m.Limit {
		return &MemoryError{Limit: m.Limit, Holds: most, Operator: largest.Name, Advice: largest.Advice}
	}
	return nil
}

// MemoryError ends a query whose state has passed the limit.
type MemoryError struct {
	Limit, Holds     int64
	Operator, Advice string
}

// Error implements error.
func (e *MemoryError) Error() string {
	return fmt.Sprintf("the query passed its memory limit of %s, with %s in \"%s\": %s, or raise --memory",
		Size(e.Limit), Size(e.Holds), e.Operator, e.Advice)
}

// Size returns a number of bytes for a person to read.
func Size(bytes int64) string {
	size, unit := float64(bytes), "B"
	for _, next := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if size < 1024 {
			break
		}
		size, unit = size/1024, next
	}
	return fmt.Sprintf("%.4g %s", size, unit)
}
