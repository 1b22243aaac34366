package op

import "fmt"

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
}

// Open adds an account.
func (m *Memory) Open(name, advice string, bytes func() int) {
	m.accounts = append(m.accounts, Account{Name: name, Advice: advice, Bytes: bytes})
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
