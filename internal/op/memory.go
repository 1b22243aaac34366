package op

import (
	"fmt"
	"iter"
	"slices"

	"github.com/riffledb/riffle/internal/agg"
	"github.com/riffledb/riffle/internal/plan"
)

// Memory counts the state of a query's operators against its limit.
type Memory struct {
	Limit int64 // in bytes; 0 for none
	// Shares, unless nil, lists the accounts of each of several queries, and the
	// limit is then for each.
	Shares [][]int
	// Claim, unless nil, is told the bytes held at each Check, and may refuse them.
	Claim      func(bytes int64) error
	accounts   []Account
	used, peak int64
}

// Account is the state of one operator.
type Account struct {
	Name    string     // the operator, as EXPLAIN shows it
	Advice  string     // how to need less
	Bytes   func() int // takes constant time
	Peak    int64
	holds   int64 // at the last Check
	pressed bool  // a query that it serves was then past half the limit
	mined   bool  // it holds sets of items, and may fill only agg.HoldLimit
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

// Peak returns the most bytes held at any Check.
func (m *Memory) Peak() int64 { return m.peak }

// Pressed reports whether state should be given up where there is a choice.
func (m *Memory) Pressed() bool { return m.Limit > 0 && m.used > m.Limit/2 }

// pressure returns Pressed as the operator being made sees it: where queries have a
// limit each, only those that it serves count. It opens an account to tell which.
func (m *Memory) pressure() func() bool {
	if m.Shares == nil {
		return m.Pressed
	}
	at := len(m.accounts)
	m.accounts = append(m.accounts, Account{Bytes: func() int { return 0 }})
	return func() bool { return m.accounts[at].pressed }
}

// Check returns a *MemoryError if the state has passed the limit, or else any error of Claim.
func (m *Memory) Check() error {
	if err := m.measure(); err != nil || m.Claim == nil || len(m.accounts) == 0 {
		return err
	}
	return m.Claim(m.used)
}

func (m *Memory) measure() error {
	m.used = 0
	for i := range m.accounts {
		a := &m.accounts[i]
		a.holds, a.pressed = int64(a.Bytes()), false
		m.used, a.Peak = m.used+a.holds, max(a.Peak, a.holds)
		if a.mined && a.holds > agg.HoldLimit(m.Limit) {
			return &MemoryError{Limit: agg.HoldLimit(m.Limit), Holds: a.holds, Operator: a.Name, Advice: a.Advice}
		}
	}
	if m.peak = max(m.peak, m.used); !m.Pressed() {
		return nil
	}
	if m.Shares == nil {
		return m.checkShare(func(yield func(int) bool) {
			for i := 0; i < len(m.accounts) && yield(i); i++ {
			}
		})
	}
	for _, share := range m.Shares {
		if err := m.checkShare(slices.Values(share)); err != nil {
			return err
		}
	}
	return nil
}

func (m *Memory) checkShare(accounts iter.Seq[int]) error {
	largest, used := &Account{}, int64(0)
	for i := range accounts {
		if used += m.accounts[i].holds; m.accounts[i].holds >= largest.holds {
			largest = &m.accounts[i]
		}
	}
	if used > m.Limit {
		return &MemoryError{Limit: m.Limit, Holds: largest.holds, Operator: largest.Name, Advice: largest.Advice}
	}
	for i := range accounts {
		m.accounts[i].pressed = m.accounts[i].pressed || used > m.Limit/2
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
