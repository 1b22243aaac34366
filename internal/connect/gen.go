package connect

import "fmt"

func openGenerator(uri string, _ Options, _ Env) (Source, error) {
	return nil, fmt.Errorf("%s is not a generator", uri)
}
