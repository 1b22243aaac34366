// Command release builds what is published of riffle: an archive for each system, a Debian
// package for each of Linux, and their checksums.
//
//	go run ./release [-out dist] [os/arch...]
//
// The version is the one that Go stamps on the binary: the commit's tag, or else its time
// and hash. The same commit and the same Go give the same bytes.
package main

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const command = "github.com/riffledb/riffle/cmd/riffle"

func main() {
	out := flag.String("out", "dist", "the folder to write to")
	flag.Parse()
	if err := release(*out, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func release(out string, targets []string) error {
	all := []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}
	if len(targets) == 0 {
		targets = all
	}
	if at := slices.IndexFunc(targets, func(t string) bool { return !slices.Contains(all, t) }); at >= 0 {
		return fmt.Errorf("there is no target %s; choose from %s", targets[at], strings.Join(all, ", "))
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	sums := map[string][sha256.Size]byte{}
	for _, target := range targets {
		b := &build{}
		b.os, b.arch, _ = strings.Cut(target, "/")
		packages, err := b.run()
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		for _, p := range packages {
			if err := os.WriteFile(filepath.Join(out, p.name), p.data, 0o644); err != nil {
				return err
			}
			sums[p.name] = sha256.Sum256(p.data)
			fmt.Println(filepath.Join(out, p.name))
		}
	}
	var list []byte
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		list = fmt.Appendf(list, "%x  %s\n", sums[name], name)
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), list, 0o644)
}

// build is riffle for one system.
type build struct {
	os, arch string
	version  string    // without its v
	time     time.Time // of the commit, which every file is given
	binary   []byte
	papers   []file // the licences and the manual
}

// file is a file in an archive, or an archive.
type file struct {
	name string
	mode os.FileMode
	data []byte
}

// run returns the packages of the build.
func (b *build) run() ([]file, error) {
	if err := b.compile(); err != nil {
		return nil, err
	}
	if err := b.gatherPapers(); err != nil {
		return nil, err
	}
	archive, err := b.archive()
	if err != nil || b.os != "linux" {
		return []file{archive}, err
	}
	deb, err := b.debian()
	return []file{archive, deb}, err
}

// goTool runs the go command for the build's system, and returns what it prints.
func (b *build) goTool(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	// The oldest processors of each kind are the baseline; the faster loops are chosen at run time.
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+b.os, "GOARCH="+b.arch, "GOAMD64=v1", "GOARM64=v8.0")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}

func (b *build) compile() (err error) {
	scratch, err := os.MkdirTemp("", "riffle-release")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	path := filepath.Join(scratch, "riffle")
	if _, err := b.goTool("build", "-trimpath", "-ldflags=-s -w", "-o", path, command); err != nil {
		return err
	}
	if b.binary, err = os.ReadFile(path); err != nil {
		return err
	}
	info, err := buildinfo.Read(bytes.NewReader(b.binary))
	if err != nil {
		return err
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.time" {
			b.time, err = time.Parse(time.RFC3339, setting.Value)
		}
	}
	var stamped bool
	if b.version, stamped = strings.CutPrefix(info.Main.Version, "v"); !stamped || b.time.IsZero() {
		return errors.New("the binary has no version; build a release in a git clone")
	}
	return err
}
