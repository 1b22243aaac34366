package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strconv"
)

// A tally stands for a result whose last column is a count: its rows, and the sum of those counts.
type tally struct{ rows, sum int64 }

// tallies reads lines that end in a comma and a count, after a header if there is one. With keyed, there is a tally for
// each first field; otherwise there is one, under "".
func tallies(c command, header, keyed bool) (map[string]tally, error) {
	return parse(c, func(r io.Reader) (map[string]tally, error) {
		scanner := bufio.NewScanner(r)
		scanner.Buffer(make([]byte, 1<<20), 1<<20)
		if header {
			scanner.Scan()
		}
		all := map[string]tally{}
		var key string
		var part tally
		for scanner.Scan() {
			line := scanner.Bytes()
			if keyed {
				if first, _, _ := bytes.Cut(line, []byte(",")); string(first) != key {
					all[key], key = part, string(first)
					part = all[key]
				}
			}
			count, err := strconv.Atoi(string(line[bytes.LastIndexByte(line, ',')+1:]))
			if err != nil {
				return nil, fmt.Errorf("the line %q does not end in a count", line)
			}
			part.rows++
			part.sum += int64(count)
		}
		all[key] = part
		return all, scanner.Err()
	})
}

// total returns the tally of all that c prints.
func total(c command, header bool) (tally, error) {
	all, err := tallies(c, header, false)
	return all[""], err
}

// expect checks the tally of one of riffle's results.
func expect(c command, want tally) error {
	got, err := total(c, true)
	if err == nil && got != want {
		err = fmt.Errorf("riffle gave %+v, and not %+v", got, want)
	}
	return err
}
