package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func sample(system string) *build {
	return &build{
		os: system, arch: "arm64", version: "1.2.0-rc.1", time: time.Unix(1.7e9, 0).UTC(),
		binary: []byte("odd"), papers: []file{{"docs/a.md", 0o644, []byte("manual")}},
	}
}

func TestZip(t *testing.T) {
	archive, err := sample("windows").archive()
	if err != nil {
		t.Fatal(err)
	}
	z, err := zip.NewReader(bytes.NewReader(archive.data), int64(len(archive.data)))
	if err != nil {
		t.Fatal(err)
	}
	if data, err := fs.ReadFile(z, strings.TrimSuffix(archive.name, ".zip")+"/riffle.exe"); string(data) != "odd" {
		t.Errorf("%s has %q, %v", archive.name, data, err)
	}
}

func TestDpkgReadsThePackage(t *testing.T) {
	if _, err := exec.LookPath("dpkg-deb"); err != nil {
		t.Skip("dpkg-deb is not on the path")
	}
	deb, err := sample("linux").debian()
	path := filepath.Join(t.TempDir(), deb.name)
	if again, _ := sample("linux").debian(); err != nil || os.WriteFile(path, deb.data, 0o644) != nil || !bytes.Equal(again.data, deb.data) {
		t.Fatalf("the package cannot be made twice alike: %v", err)
	}
	for flag, want := range map[string]string{"--field": "Version: 1.2.0~rc.1\nArchitecture: arm64\n", "--contents": "./usr/share/doc/riffle/docs/a.md"} {
		if out, err := exec.Command("dpkg-deb", flag, path).CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
			t.Errorf("%s: %v\n%s", flag, err, out)
		}
	}
}

func TestEveryLinkedModuleHasItsLicence(t *testing.T) {
	b := sample("linux")
	if err := b.gatherPapers(); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"==== Go: LICENSE", "==== github.com/jackc/pgx/v5 v", "uplot"} {
		if !strings.Contains(strings.ToLower(string(b.papers[len(b.papers)-1].data)), strings.ToLower(want)) {
			t.Errorf("the licences lack %q", want)
		}
	}
}
