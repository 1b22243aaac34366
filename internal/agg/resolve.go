package agg

import "fmt"

// Resolve binds a call of f. It is the one entry for the binder.
func Resolve(f *Function, c Call) (*Aggregate, error) {
	a, err := f.Bind(c)
	if err != nil {
		return nil, err
	}
	if _, ok := a.New().(Retracter); c.Distinct || len(c.Order) > 0 || c.Signed && !ok {
		return nil, fmt.Errorf("this form of %s is not supported", f.Name)
	}
	return a, nil
}
