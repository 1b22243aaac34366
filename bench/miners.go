package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
)

// A miner is a peer that prints every frequent itemset of a file, a line each, with a comma and its count at the end.
type miner struct {
	name string
	mine func(path string, minCount int) command
}

const pyfimScript = `
import sys, fim
algorithm, path, count = sys.argv[1:]
found = getattr(fim, algorithm)([line.split() for line in open(path)], supp=-int(count), report="a")
sys.stdout.writelines("%s,%d\n" % (" ".join(items), n) for items, n in found)
`

// miners returns Borgelt's programs if any is on PATH, or else his Python module, and a description of them.
func (b *bench) miners() ([]miner, string, error) {
	var programs, modules []miner
	var versions []string
	for _, name := range []string{"eclat", "fpgrowth"} {
		modules = append(modules, miner{"pyfim " + name, func(path string, minCount int) command {
			return program(b.python, "-c", pyfimScript, name, path, strconv.Itoa(minCount))
		}})
		if _, err := exec.LookPath(name); err != nil {
			continue
		}
		help, err := program(name).text()
		if err != nil {
			return nil, "", err
		}
		versions = append(versions, name+" "+regexp.MustCompile(`\d+\.\d+`).FindString(help))
		programs = append(programs, miner{name, func(path string, minCount int) command {
			return program(name, fmt.Sprintf("-s-%d", minCount), "-v,%a", path, "-")
		}})
	}
	if programs != nil {
		return programs, "Borgelt's " + strings.Join(versions, " and "), nil
	}
	python, err := program(b.python, "-c", "import fim, platform; print(platform.python_version())").text()
	if err != nil {
		return nil, "", skip("neither eclat nor fpgrowth is on PATH, and " + b.python + " has no pyfim; see -python")
	}
	return modules, "pyfim under Python " + python + ", which is slower than Borgelt's own programs", nil
}

// check runs the miner on a file, and compares what it finds with want. Some of Borgelt's programs leave
// out the itemsets that are in every row, which is allowed.
func (m miner) check(path string, minCount int, want tally) error {
	got, err := total(m.mine(path, minCount), false)
	if err != nil || got == want {
		return err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	rows := lines(text)
	omitted := int64(1)<<itemsInEveryRow(rows) - 1
	if (tally{got.rows + omitted, got.sum + omitted*int64(len(rows))}) != want {
		return fmt.Errorf("%s found %+v in %s, and not %+v", m.name, got, path, want)
	}
	return nil
}

func itemsInEveryRow(rows []string) (items int) {
	streak := map[string]int{}
	for i, row := range rows {
		for item := range strings.FieldsSeq(row) {
			if streak[item] == i {
				if streak[item]++; i == len(rows)-1 {
					items++
				}
			}
		}
	}
	return items
}

func lines(text []byte) []string {
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}
